package httpapi

import (
	"context"
	"net/http"

	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/session/wire"
)

// Each function below converts a service method to a handler, which calls the method with the request's context, principal, path
// parameters and decoded JSON body.

func newServiceHandler[Out any](status int, method func(context.Context, wire.Principal) (Out, error)) handler {
	return newJSONResponseHandler(status, func(r *request) (Out, error) { return method(r.Context(), r.principal) })
}

func newListHandler[Item any](method func(context.Context, wire.Principal) ([]Item, error)) handler {
	return newJSONResponseHandler(http.StatusOK, func(r *request) (wire.List[Item], error) { return wrapItemsInList(method(r.Context(), r.principal)) })
}

func newHandlerWithPathID[Out any](status int, method func(context.Context, wire.Principal, string) (Out, error)) handler {
	return newJSONResponseHandler(status, func(r *request) (Out, error) { return method(r.Context(), r.principal, r.getPathID()) })
}

func newHandlerWithBody[In, Out any](status int, method func(context.Context, wire.Principal, In) (Out, error)) handler {
	return newJSONBodyHandler(status, func(r *request, body In) (Out, error) { return method(r.Context(), r.principal, body) })
}

func newHandlerWithPathIDAndBody[In, Out any](status int, method func(context.Context, wire.Principal, string, In) (Out, error)) handler {
	return newJSONBodyHandler(status, func(r *request, body In) (Out, error) { return method(r.Context(), r.principal, r.getPathID(), body) })
}

func newDeleteHandler(method func(context.Context, wire.Principal) error) handler {
	return newNoContentHandler(func(r *request) error { return method(r.Context(), r.principal) })
}

func newDeleteHandlerWithPathID(method func(context.Context, wire.Principal, string) error) handler {
	return newNoContentHandler(func(r *request) error { return method(r.Context(), r.principal, r.getPathID()) })
}

func newNoContentHandlerWithBody[In any](method func(context.Context, wire.Principal, In) error) handler {
	return newNoContentHandler(func(r *request) error {
		body, err := decodeBody[In](r)
		if err != nil {
			return err
		}
		return method(r.Context(), r.principal, body)
	})
}

func newApprovalHandler(method func(context.Context, wire.Principal, string, string) (*wire.Approval, error)) handler {
	return newJSONResponseHandler(http.StatusOK, func(r *request) (*wire.Approval, error) {
		return method(r.Context(), r.principal, r.getPathID(), r.getPathCallID())
	})
}

func newApprovalHandlerWithBody[In any](method func(context.Context, wire.Principal, string, string, In) (*wire.Approval, error)) handler {
	return newJSONBodyHandler(http.StatusOK, func(r *request, body In) (*wire.Approval, error) {
		return method(r.Context(), r.principal, r.getPathID(), r.getPathCallID(), body)
	})
}

func newLogWindowHandler[Out any](method func(context.Context, wire.Principal, string, service.LogWindow) (*Out, error)) handler {
	return newJSONResponseHandler(http.StatusOK, func(r *request) (*Out, error) {
		window, err := r.parseLogWindowParameters()
		if err != nil {
			return nil, err
		}
		return method(r.Context(), r.principal, r.getPathID(), window)
	})
}
