package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/titan/titan/spec"
)

// Digest hashes the canonical form of a request, which is its JSON: keys are
// sorted, and a field that a later release adds is absent while it is unset.
func Digest(parts ...any) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		return "", spec.Errorf(spec.CodeInvalid, "encode the request: %v", err)
	}
	return "1:" + hex.EncodeToString(hash.Sum(nil)[:16]), nil
}
