package rules

import (
	"crypto/sha256"
	"encoding/hex"

	"example.com/wheelhouse/session"
)

// FingerprintCall returns a digest that is equal for a terminal agent's request and for its report of that call's result, which
// share no call id. For a command it covers only the command line, because agents omit other arguments from a result.
func FingerprintCall(call session.Request) string {
	fields, _ := decodeArguments(call.Arguments) // The server logs no request with invalid arguments, so their digest matches none.
	if call.Server == session.CodingServer && call.Tool == "execute" {
		fields = jsonObject{"command": fields["command"]}
	}
	canonical, _ := encodeArguments(fields) // Decoded JSON always encodes.
	sum := sha256.Sum256(append([]byte(call.ToolName()+"\n"), canonical...))
	return hex.EncodeToString(sum[:])
}
