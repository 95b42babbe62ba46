//go:build js

// The wasm command is the program that runs in the browser.
package main

import "example.com/wheelhouse/app"

func main() {
	if err := app.Run(); err != nil {
		panic(err)
	}
}
