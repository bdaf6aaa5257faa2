package gate

import (
	"context"
	"testing"

	"agy-auto/internal/activity"
)

func (f *fixture) activity() []activity.Event {
	events, err := activity.Read(f.Home, f.workspaces[0])
	if err != nil {
		f.t.Fatal(err)
	}
	return events
}

func TestTheRecordedPolicyOpensItsDenial(t *testing.T) {
	for _, call := range []string{"pip install 'a\"b'", "cat ~/Documents/a ~/Documents/b > ~/Documents/c"} {
		f := newFixture(t)
		f.judge(call)
		opens := f.activity()[0].Opens
		if f.setPolicy(opens); opens == "" || !f.judge(call).Allow {
			t.Errorf("%s is not opened by %q", call, opens)
		}
	}
}

func TestAHardDenialIsRecordedOnceWithNoPolicy(t *testing.T) {
	f := newFixture(t)
	call := f.call("pip install x; cat .env")
	f.Judge(context.Background(), call)
	f.Judge(context.Background(), call)
	if events := f.activity(); len(events) != 1 || !events[0].Forbidden || events[0].Opens != "" {
		t.Errorf("got %+v", events)
	}
}

func TestADenialUnderABrokenPolicyIsRecorded(t *testing.T) {
	f := newFixture(t)
	f.setPolicy("[")
	f.judge("ls")
	if events := f.activity(); len(events) != 1 {
		t.Errorf("got %+v", events)
	}
}
