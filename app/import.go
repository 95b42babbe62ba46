package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
)

// maxImportBytes limits the size of an imported file, because the whole file is read into WebAssembly memory, which never
// shrinks.
const maxImportBytes = 64 << 20

// renderImportButton returns a button that creates a session from a JSON Lines event log.
func renderImportButton(env *ui.Env) app.UI {
	const label = "Import a session"
	return app.Div().Body(
		ui.DisableIfPrerendered(app.Button().Class("button quiet").Title(label).Aria("label", label).DataSet("command", label).Body(ui.RenderIcon("upload")).
			OnClick(func(ctx app.Context, _ app.Event) { ctx.JSSrc().Get("nextElementSibling").Call("click") })),
		app.Input().Type("file").Hidden(true).Accept(".jsonl,.ndjson,.json,.txt").OnChange(func(ctx app.Context, _ app.Event) {
			if file := ctx.JSSrc().Get("files").Index(0); file.Truthy() {
				ctx.JSSrc().Set("value", "") // clear the input, so that selecting the same file again fires another change event
				env.RunAsync(ctx, func(request context.Context) error { return importSessionFromFile(request, env, file) })
			}
		}),
	)
}

func importSessionFromFile(ctx context.Context, env *ui.Env, file app.Value) error {
	if file.Get("size").Float() > maxImportBytes {
		return fmt.Errorf("the page imports files of up to %d MB. Post a larger one to /v1/sessions/import", maxImportBytes>>20)
	}
	log, err := readFile(file)
	if err != nil {
		return err
	}
	info, err := env.Client.Import(ctx, selectAgentForImport(env, log), log)
	if err == nil {
		env.Navigate(env.BuildSessionURL(info.ID))
	}
	return err
}

// selectAgentForImport returns the ID of the agent named in the first event of log. If that agent is unknown or read-only for
// the user, it returns the first writable agent's ID, or "".
func selectAgentForImport(env *ui.Env, log []byte) string {
	first, _, _ := bytes.Cut(bytes.TrimLeft(log, "\ufeff \r\n"), []byte("\n"))
	if created, err := session.ParseEvent(first); err == nil && session.ParseTerminalAgentID(created.AgentID) != "" {
		return "" // The server imports a terminal session without an agent.
	} else if err == nil && !env.FindAgent(created.AgentID).ReadOnly {
		return created.AgentID
	}
	for _, agent := range env.Agents {
		if !agent.ReadOnly {
			return agent.ID
		}
	}
	return ""
}

func readFile(file app.Value) ([]byte, error) {
	reader, done := app.Window().Get("FileReader").New(), make(chan struct{})
	defer ui.AddEventListener(reader, "loadend", func(app.Event) { close(done) })()
	reader.Call("readAsArrayBuffer", file)
	<-done
	if failure := reader.Get("error"); failure.Truthy() {
		return nil, errors.New("the file cannot be read: " + failure.Get("message").String())
	}
	content := app.Window().Get("Uint8Array").New(reader.Get("result"))
	data := make([]byte, content.Length())
	app.CopyBytesToGo(data, content)
	return data, nil
}
