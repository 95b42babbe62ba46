//go:build !js

package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Send a message, and print the conversation once the run has ended.
func Example() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("WHEELHOUSE_URL"), os.Getenv("WHEELHOUSE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	info, err := c.CreateSession(ctx, wire.NewSession{AgentID: "assistant"})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := c.Send(ctx, info.ID, "Hello")
	if err != nil {
		log.Fatal(err)
	}

	conn := c.Connect()
	s := conn.Session(info.ID, nil)
	ending, err := s.WaitForRun(ctx, receipt.RunID)
	conn.Close()
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range s.Transcript() {
		fmt.Printf("%s: %s\n", entry.Role, session.TextOf(entry.Message.Content))
	}
	fmt.Println(ending.Type)
}

// Wait until any session asks for approval, and deny it.
func ExampleInbox_Watch() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("WHEELHOUSE_URL"), os.Getenv("WHEELHOUSE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	conn := c.Connect()
	defer conn.Close()
	for view := range conn.Inbox(nil).Watch(ctx) {
		if view.State == client.Refused {
			fmt.Println(view.Err)
			return
		}
		if view.State != client.Live || len(view.Approvals) == 0 {
			continue
		}
		oldest := view.Approvals[0]
		approval, err := c.Resolve(ctx, oldest.Session.ID, oldest.Request.CallID, wire.Resolve{
			Decision: session.Deny, DenyMessage: "Not today.", ArgsHash: oldest.Request.ArgsHash,
		})
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(approval.Tool, approval.State)
		return
	}
}

// Read the newest session's whole log, oldest event first.
func ExampleClient_Events() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("WHEELHOUSE_URL"), os.Getenv("WHEELHOUSE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	newest, err := c.Sessions(ctx, client.SessionsQuery{Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	for _, info := range newest.Items {
		for event, err := range c.Events(ctx, info.ID, client.EventsQuery{Ascending: true}) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(event.Seq, event.Type)
		}
	}
}
