package mcp

import (
	"context"
	"encoding/json"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// takeParamsAsSpelled quotes the numbers and truth values among a call's params and labels.
// It must come before the SDK, which reads numbers as floats and would turn 1.10
// into 1.1.
func takeParamsAsSpelled(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if call, ok := request.(*sdk.CallToolRequest); ok {
			call.Params.Arguments = quoteValues(quoteValues(call.Params.Arguments, "params"), "labels")
		}
		return next(ctx, method, request)
	}
}

// quoteValues leaves what it cannot read for the SDK to refuse.
func quoteValues(arguments json.RawMessage, key string) json.RawMessage {
	var all, values map[string]json.RawMessage
	if json.Unmarshal(arguments, &all) != nil || json.Unmarshal(all[key], &values) != nil {
		return arguments
	}
	for name, value := range values {
		if !strings.ContainsRune(`"{[n`, rune(value[0])) {
			values[name] = json.RawMessage(`"` + string(value) + `"`)
		}
	}
	// Both were just decoded from JSON.
	all[key], _ = json.Marshal(values)
	quoted, _ := json.Marshal(all)
	return quoted
}
