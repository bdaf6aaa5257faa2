package gate

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
)

func TestTheReferenceHasEveryKeyAndRule(t *testing.T) {
	data, err := os.ReadFile("../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for key := range policy.Default().Values() {
		wanted = append(wanted, "`"+key+"`")
	}
	for _, rule := range rules.All() {
		fixed := ""
		if rule.Fixed {
			fixed = " (always on)"
		}
		wanted = append(wanted, fmt.Sprintf("| `%s` | `%s` | %s%s |", rule.Authority.Layer(), rule.ID, rule.About, fixed))
	}
	for _, exemption := range Exemptions() {
		wanted = append(wanted, "| `"+exemption.ID+"` |")
	}
	for _, text := range wanted {
		if !strings.Contains(string(data), text) {
			t.Errorf("docs/policy.md lacks %s", text)
		}
	}
	_, example, _ := strings.Cut(string(data), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	if p, err := policy.Parse("example", []byte(example)); err != nil || len(p.Settings) == 0 || len(Review(p.Scope(policy.Where{}))) > 0 {
		t.Errorf("the example does not hold: %v, %v", err, Review(p.Scope(policy.Where{})))
	}
}
