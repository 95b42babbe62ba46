package settings

import (
	"context"
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/install"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

// devicesSection renders the Notifications, Pair a phone and Devices sections, which share the device list.
type devicesSection struct {
	app.Compo
	Env *ui.Env

	list        remoteList[wire.Device]
	pairing     *wire.Pairing
	unsubscribe func()
}

func (d *devicesSection) OnMount(ctx app.Context) {
	d.list.startLoading(ctx, d.Env, d.Env.Client.Devices)
	// The server sends an announcement when a phone is paired, so reload the device list whenever the announcement changes.
	lastAnnouncement := d.Env.Conn.Announcement()
	d.unsubscribe = d.Env.Conn.Subscribe(func() {
		if now := d.Env.Conn.Announcement(); now != lastAnnouncement {
			lastAnnouncement = now
			d.reloadDevices()
		}
	})
}

func (d *devicesSection) OnDismount() {
	if d.unsubscribe != nil {
		d.unsubscribe()
	}
}

func (d *devicesSection) reloadDevices() { d.list.ctx.Dispatch(d.list.loadItems) }

func (d *devicesSection) Render() app.UI {
	notified := slices.ContainsFunc(d.list.items, func(device wire.Device) bool { return device.ID == d.Env.Me.ID && device.Notified })
	return app.Div().Body(
		renderSection("Notifications", "This device is told when a request waits for you or a run ends, unless you are looking at the session.",
			&install.Notifications{Env: d.Env, Subscribed: notified, OnChange: d.reloadDevices}),
		renderSection("Pair a phone", "Sign another device in as you.", d.renderDevicePairing()),
		renderSection("Devices", "Where you are signed in. Revoking a device signs it out at once.", d.list.renderItems("No devices.", d.renderDevice)),
	)
}

func (d *devicesSection) renderDevice(device wire.Device) app.UI {
	details, action := "Signed in "+ui.FormatTimeAgo(device.CreatedAt, d.Env.GetServerTime()), d.list.renderRevokeButton("Revoke", device.ID, d.Env.Client.RevokeDevice)
	if device.Notified {
		details += " · notifications on"
	}
	if device.ID == d.Env.Me.ID {
		action = app.Span().Class("muted").Text("This device")
	}
	return app.Li().Body(app.Div().Body(app.Strong().Text(device.Name), app.P().Class("origin").Text(details)), action)
}

func (d *devicesSection) renderDevicePairing() app.UI {
	if d.pairing == nil {
		return ui.DisableIfPrerendered(app.Button().Class("button").Text("Show a pairing code").OnClick(d.createPairingCode))
	}
	return app.Div().Class("pairing").Body(
		app.Img().Src(d.pairing.QR).Alt("QR code of a sign-in link"),
		app.Div().Body(
			app.P().Text("Scan this with the phone’s camera, or type the code on its sign-in page:"),
			app.Code().Text(d.pairing.Code),
			app.P().Class("muted").Text("Each works once, within ten minutes."),
			ui.RenderIf(d.pairing.Local, func() app.UI {
				return app.P().Class("error").Text("This link works only on the server’s own machine. Start the server with a --public-url that the phone can reach.")
			}),
			app.Button().Class("button").Text("Done").OnClick(func(app.Context, app.Event) { d.pairing = nil }),
		),
	)
}

func (d *devicesSection) createPairingCode(ctx app.Context, _ app.Event) {
	d.Env.RunAsync(ctx, func(background context.Context) error {
		pairing, err := d.Env.Client.Pair(background)
		d.list.ctx.Dispatch(func(app.Context) { d.pairing = pairing })
		return err
	})
}
