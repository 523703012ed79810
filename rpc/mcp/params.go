package mcp

import (
	"context"
	"encoding/json"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// takeParamsAsSpelled quotes the numbers and truth values among a call's params.
// It must come before the SDK, which reads numbers as floats and would turn 1.10
// into 1.1.
func takeParamsAsSpelled(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if call, ok := request.(*sdk.CallToolRequest); ok {
			call.Params.Arguments = quoteParams(call.Params.Arguments)
		}
		return next(ctx, method, request)
	}
}

// quoteParams leaves what it cannot read for the SDK to refuse.
func quoteParams(arguments json.RawMessage) json.RawMessage {
	var all, params map[string]json.RawMessage
	if json.Unmarshal(arguments, &all) != nil || json.Unmarshal(all["params"], &params) != nil {
		return arguments
	}
	for name, value := range params {
		if !strings.ContainsRune(`"{[n`, rune(value[0])) {
			params[name] = json.RawMessage(`"` + string(value) + `"`)
		}
	}
	// Both were just decoded from JSON.
	all["params"], _ = json.Marshal(params)
	quoted, _ := json.Marshal(all)
	return quoted
}
