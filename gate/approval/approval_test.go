package approval

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"agy-auto/gate/agy/transcript"
	"agy-auto/sandbox/grant"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setUp(dir string) (Store, Request) {
	return Store{Dir: dir}, Request{
		Conversation: transcript.Conversation{ID: "main", Path: dir + "/transcript.jsonl", LastUserInput: "hello"},
		Tool:         "run_command", Action: "sh setup.sh", Dir: "/project", Scripts: []string{dir + "/setup.sh"}, Grant: &grant.Grant{Network: true}, Step: 1,
	}
}

func decide(t testing.TB, s Store, r Request) Outcome {
	t.Helper()
	outcome, err := s.Decide(r)
	must(t, err)
	return outcome
}

func reply(t *testing.T, r Request, token string) {
	record := fmt.Sprintf(`{"source":"USER_EXPLICIT","type":"USER_INPUT","created_at":%q,"content":"<USER_REQUEST>\n%s\n</USER_REQUEST>"}`+"\n",
		time.Now().Format(time.RFC3339), transcript.ApprovalLine(token))
	must(t, os.WriteFile(r.Conversation.Path, []byte(record), 0o600))
}

func approve(t testing.TB, s Store, r Request) string {
	t.Helper()
	ticket, err := s.Approve(decide(t, s, r).Token)
	must(t, err)
	return ticket.Token
}

func TestATokenWorksOnce(t *testing.T) {
	s, r := setUp(t.TempDir())
	if outcome, err := s.Redeem(r); err != nil || outcome != (Outcome{}) {
		t.Fatalf("Redeem gave %+v, %v", outcome, err)
	}
	first := decide(t, s, r)
	if r.Step++; first.Approved || decide(t, s, r) != first {
		t.Fatal("a retry must get the token that waits")
	}
	reply(t, r, first.Token)
	for range 2 { // the second time is a gate that is registered twice
		if got := decide(t, s, r); !got.Approved || got.Token != first.Token {
			t.Fatalf("got %+v", got)
		}
	}
	if _, err := s.Approve(first.Token); err == nil || !strings.Contains(err.Error(), "has been used") {
		t.Errorf("approving a spent token: %v", err)
	}
	r.CallID = "another"
	if got := decide(t, s, r); got.Approved || got.Token == first.Token {
		t.Errorf("another call got %+v", got)
	}
}

func TestOnlyAFreshAndNamedCallIsAnEcho(t *testing.T) {
	for _, step := range []int{0, 1} {
		s, r := setUp(t.TempDir())
		r.Step = step
		if approve(t, s, r); !decide(t, s, r).Approved {
			t.Fatal("not approved")
		}
		if spent, _ := filepath.Glob(s.path(spentPrefix + "*")); step != 0 {
			must(t, os.Chtimes(spent[0], time.Time{}, time.Now().Add(-2*echoWindow)))
		}
		if decide(t, s, r).Approved {
			t.Errorf("step %d ran twice", step)
		}
	}
}

func TestWithoutAnIDACallIsSeenAtMostTwice(t *testing.T) {
	for id, want := range map[string]int{"": 2, "call-1": 5} {
		s, r := setUp(t.TempDir())
		r.CallID = id
		approve(t, s, r)
		passed := 0
		for range 5 {
			if decide(t, s, r).Approved {
				passed++
			}
		}
		if passed != want {
			t.Errorf("id %q: passed %d times, want %d", id, passed, want)
		}
	}
}

func TestATokenIsBoundToItsCall(t *testing.T) {
	for name, change := range map[string]func(*Request){
		"conversation": func(r *Request) { r.Conversation.ID = "other" },
		"transcript":   func(r *Request) { r.Conversation.Path += "2" },
		"tool":         func(r *Request) { r.Tool = "other" },
		"action":       func(r *Request) { r.Action += " x" },
		"directory":    func(r *Request) { r.Dir += "/sub" },
		"grants":       func(r *Request) { r.Grant = &grant.Grant{Network: true, Read: []string{"/etc"}} },
		"no jail":      func(r *Request) { r.Grant, r.Exemption = nil, "no-back-end" },
		"finding":      func(r *Request) { r.Findings = []Finding{{Rule: "outside-workspace", Target: "/etc"}} },
		"script":       func(r *Request) { must(t, os.WriteFile(r.Scripts[0], []byte("evil"), 0o600)) },
	} {
		s, r := setUp(t.TempDir())
		approve(t, s, r)
		if change(&r); decide(t, s, r).Approved {
			t.Errorf("the token held with another %s", name)
		}
	}
}

func TestExpiry(t *testing.T) {
	s, r := setUp(t.TempDir())
	token := approve(t, s, r)
	s.Life = time.Nanosecond
	if _, err := s.Approve(token); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("approving: %v", err)
	}
	if got := decide(t, s, r); got.Approved || got.Token == token {
		t.Errorf("got %+v", got)
	}
	s.Life = 100 * time.Hour
	if waiting, err := s.Waiting(); err != nil || len(waiting) != 0 {
		t.Errorf("a longer life revived %v (%v)", waiting, err)
	}
	for age, want := range map[time.Duration]bool{59 * time.Minute: false, 61 * time.Minute: true, -time.Hour: true} {
		if s.expired(Ticket{Issued: transcript.Mark{Time: time.Now().Add(-age)}, Expires: time.Now().Add(s.Life)}) != want {
			t.Errorf("at age %s, expired is not %v", age, want)
		}
	}
}

func TestTerminalChannel(t *testing.T) {
	s, r := setUp(t.TempDir())
	s.TerminalOnly = true
	token := decide(t, s, r).Token
	reply(t, r, token)
	if got := decide(t, s, r); got.Approved || !strings.Contains(got.Instruction(), "agy-auto approve "+token) {
		t.Fatalf("got %+v", got)
	}
	for _, bad := range []string{"", "../../x", "12345", "zzzzzz"} {
		if _, err := s.Approve(bad); err == nil || !strings.Contains(err.Error(), "not a token") {
			t.Errorf("approving %q: %v", bad, err)
		}
	}
	_, err := s.Approve(" " + strings.ToUpper(token))
	if must(t, err); !decide(t, s, r).Approved {
		t.Error("not approved")
	}
}

func TestApproveAlways(t *testing.T) {
	s, r := setUp(t.TempDir())
	file := s.Dir + "/policy.toml"
	if _, err := s.ApproveAlways(decide(t, s, r).Token, file); err == nil || decide(t, s, r).Approved {
		t.Error("approved for good with no rule to add")
	}
	r.Action, r.Always = "curl example.com", []Addition{{"fast_allow", "allowed_domains", "example.com"}}
	_, err := s.ApproveAlways(decide(t, s, r).Token, file)
	must(t, err)
	if saved, _ := os.ReadFile(file); !strings.Contains(string(saved), "example.com") || !decide(t, s, r).Approved {
		t.Errorf("policy: %s", saved)
	}
}

func TestADamagedTicketApprovesNothing(t *testing.T) {
	for _, damage := range []string{"", `{"version":1,"tok`, `{"version":2}`} {
		s, r := setUp(t.TempDir())
		token := approve(t, s, r)
		must(t, os.WriteFile(s.path(tokenPrefix+token), []byte(damage), 0o600))
		if got := decide(t, s, r); got.Approved || got.Token == token {
			t.Errorf("%q: got %+v", damage, got)
		}
	}
}

func TestOfRacingCallsOneRuns(t *testing.T) {
	s, r := setUp(t.TempDir())
	approve(t, s, r)
	outcomes, errs := make([]Outcome, 64), make([]error, 64)
	var racers sync.WaitGroup
	for i := range outcomes {
		r := r
		r.Step = i + 2
		racers.Go(func() { outcomes[i], errs[i] = s.Decide(r) })
	}
	racers.Wait()
	ran, tokens := 0, map[string]bool{}
	for i, outcome := range outcomes {
		must(t, errs[i])
		if tokens[outcome.Token] = true; outcome.Approved {
			ran++
		}
	}
	if ran != 1 || len(tokens) != 2 {
		t.Errorf("%d ran, with %d tokens; want 1, and the losers to share a new token", ran, len(tokens))
	}
}

// churn takes tokens through their lives until it is killed, printing each one that it spends.
func churn(t *testing.T, dir string) {
	s, r := setUp(dir)
	r.CallID = strconv.Itoa(os.Getpid())
	for ; ; r.Step++ {
		if outcome := decide(t, s, r); outcome.Approved {
			fmt.Println(outcome.Token)
		} else {
			_, err := s.Approve(outcome.Token)
			must(t, err)
		}
	}
}

func TestAKillNeverRevivesAToken(t *testing.T) {
	if dir := os.Getenv("CHURN_IN"); dir != "" {
		churn(t, dir)
	}
	s, _ := setUp(t.TempDir())
	random, spent := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 40 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "CHURN_IN="+s.Dir)
		output, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		var tokens []string
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if tokens = append(tokens, lines.Text()); len(tokens) == 1 {
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				must(t, child.Process.Kill())
			}
		}
		if err := child.Wait(); len(tokens) == 0 {
			t.Fatalf("no token could be spent after a kill: %v", err)
		}
		for _, token := range tokens {
			if _, err := s.Approve(token); spent[token] || err == nil || !strings.Contains(err.Error(), "has been used") {
				t.Fatalf("token %q: spent before %v, approving again: %v", token, spent[token], err)
			}
			spent[token] = true
		}
	}
}

func BenchmarkIssue(b *testing.B) {
	for _, spent := range []int{0, 10_000} {
		b.Run(fmt.Sprint(spent, "-spent"), func(b *testing.B) {
			s, r := setUp(b.TempDir())
			for r.Step = range spent {
				approve(b, s, r)
				decide(b, s, r)
			}
			for i := 0; b.Loop(); i++ {
				r.Action = strconv.Itoa(i)
				decide(b, s, r)
			}
		})
	}
}
