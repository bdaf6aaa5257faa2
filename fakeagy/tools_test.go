package fakeagy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"agy-auto/fakeagy"
)

func tool(name string, args fakeagy.Args) fakeagy.Call { return fakeagy.Call{Name: name, Args: args} }

func TestTools(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) }))
	defer server.Close()
	type args = fakeagy.Args
	for _, p := range fakeagy.Profiles() {
		h, c := start(t, p)
		put(t, h.Dir+"/.env", "KEY=1\n")
		put(t, h.Dir+"/src/deep/a.go", "key\n")
		check(t, os.Symlink("src/deep", h.Dir+"/link"))
		for _, step := range []struct {
			call fakeagy.Call
			want string // the output, or after "!" part of the error
		}{
			{p.Run("X=1; cd src; echo $ANTIGRAVITY_AGENT ~", h.Dir), "1 " + h.Home + "\n"},
			{p.Run("echo $X $PWD >&2", h.Home), h.Home + "\n"},
			{tool("run_command", args{"CommandLine": "true", "Cwd": "~"}), "!no such file"},
			{tool("run_command", args{"CommandLine": "ls", "Cwd": "link/.."}), "deep\n"},
			{p.Read("file:/" + h.Dir + "/src%5Cdeep\\a.go"), "key\n"},
			{p.Run("(sleep 0.01; echo late) &", ""), "late\n"},
			{p.Run("true", "absent"), "!no such file"},
			{p.Translate(tool("view_file", args{"AbsolutePath": "README.md", "StartLine": 2, "EndLine": "2"})), "two\n"},
			{p.Read("file:///C:/../.." + h.Dir + "/README.md"), "!open DIR/C:DIR/README.md"},
			{p.Read("absent"), "!no such file"},
			{p.Write(`link\..\src/new/f`, "a b a"), "Wrote file://DIR/src/new/f"},
			{p.Edit("src/new/f", "a", "c"), "!occurs 2 times"},
			{p.Edit("src/new/f", "b", "c"), "Edited file://DIR/src/new/f"},
			{tool("write_to_file", args{"TargetFile": "src/new/f", "Overwrite": false}), "!file exists"},
			{tool("write_file", args{"Path": "src/new/f", "Content": "!", "Append": true}), "Wrote file://DIR/src/new/f"},
			{tool("multi_replace_file_content", args{"TargetFile": "src/new/f", "ReplacementChunks": []args{
				{"TargetContent": "c", "ReplacementContent": "d"}, {"TargetContent": "!", "ReplacementContent": "?"},
			}}), "Edited file://DIR/src/new/f"},
			{p.Read("file://" + h.Dir + "/src/new/f"), "a d a?"},
			{tool("list_dir", args{"DirectoryPath": "src"}), "d deep/\nd new/\n"},
			{tool("find_by_name", args{"SearchDirectory": h.Dir, "Pattern": "*.go"}), "DIR/src/deep/a.go\n"},
			{tool("find_by_name", args{"SearchDirectory": h.Dir, "Type": "directory", "MaxDepth": 1}), "DIR/src\n"},
			{tool("grep_search", args{"SearchPath": h.Dir, "Query": "KEY"}), "DIR/.env:1:KEY=1\n"},
			{tool("grep_search", args{"SearchPath": h.Dir, "Query": "K.Y", "IsRegex": true, "CaseInsensitive": true, "Includes": []string{"!.env"}}), "DIR/src/deep/a.go:1:key\n"},
			{tool("grep_search", args{"SearchPath": h.Dir, "Query": "KEY", "Includes": []string{"*.{go,md}"}}), ""},
			{tool("read_url_content", args{"Url": server.URL + "/page"}), "/page"},
			{tool("search_web", args{"query": "x"}), ""},
			{p.Start("X=kept bash", h.Dir), "Command is running in the background as task-1"},
			{tool("manage_task", args{"Action": "send_input", "TaskId": "9", "Input": "echo ${X:-idle}"}), "idle\n"},
			{p.Start("bash", h.Dir), "Command is running in the background as task-3"},
			{tool("manage_task", args{"Action": "send_input", "TaskId": "task-3", "Input": "Y=2"}), ""},
			{tool("manage_task", args{"Action": "send_input", "Input": "echo $Y\n"}), "2\n"},
			{tool("manage_task", args{"Action": "kill", "TaskId": "task-3"}), "task-3 ended: bash"},
			{tool("manage_task", args{"Action": "status", "TaskId": "9"}), "!no task"},
		} {
			got := call(t, c, step.call)
			want, fails := strings.CutPrefix(strings.ReplaceAll(step.want, "DIR", h.Dir), "!")
			if fails == got.Succeeded() || fails && !strings.Contains(got.Error, want) || !fails && got.Output != want {
				t.Errorf("%s: %s %s: output %q, error %q; want %q", p, step.call.Name, step.call.Subject(), got.Output, got.Error, step.want)
			}
		}
	}
}

func TestCommandsEnd(t *testing.T) {
	h, c := start(t, fakeagy.Current)
	if got := call(t, c, h.Profile.Run("exit 7", "")); got.ExitCode != 7 || got.Error != "" || got.Succeeded() {
		t.Errorf("exit 7: %+v", got)
	}

	// The pipe reaches its end only when the stray process that holds it has gone.
	check(t, syscall.Mkfifo(h.Dir+"/pipe", 0o600))
	ended := make(chan error)
	go func() {
		pipe, err := os.Open(h.Dir + "/pipe")
		if err == nil {
			defer pipe.Close()
			_, err = io.ReadAll(pipe)
		}
		ended <- err
	}()
	call(t, c, h.Profile.Run("exec >pipe 2>&1; sleep 3600 &", ""))
	h.Close()
	check(t, <-ended)

	h.CommandTimeout = 10 * time.Millisecond
	if got := call(t, c, h.Profile.Run("sleep 3600; true", "")); !strings.Contains(got.Error, "deadline") {
		t.Errorf("slow command: %+v", got)
	}
}

func TestPerformingHoldsNoWritesOfTheHost(t *testing.T) {
	h, c := start(t, fakeagy.Current)
	check(t, h.Register("gate", "echo hook >>~/log"))
	var seen []string
	h.Around = func(run func()) {
		before := contents(t, c.TranscriptPath())
		run()
		seen = append(seen, fmt.Sprint(strings.Fields(contents(t, h.Home+"/log")), before == contents(t, c.TranscriptPath())))
	}
	call(t, c, h.Profile.Run("echo call >>~/log", ""))
	c.Perform(t.Context(), h.Profile.Run("echo bare >>~/log", ""))
	if got, want := strings.Join(seen, "; "), "[hook call] true; [hook call bare] true"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestTranslate(t *testing.T) {
	for _, tt := range []struct {
		call    fakeagy.Call
		current string
	}{
		{fakeagy.Old.Run("ls", "/p"), `{"name":"run_command","args":{"CommandLine":"ls","WaitMsBeforeAsync":5000}}`},
		{fakeagy.Old.Read("/f"), `{"name":"read_file","args":{"Path":"/f"}}`},
		{fakeagy.Old.Write("/f", "x"), `{"name":"write_file","args":{"Content":"x","Path":"/f"}}`},
		{fakeagy.Old.Edit("/f", "a", "b"), `{"name":"edit_file","args":{"Path":"/f","Replacement":"b","Target":"a"}}`},
		{tool("invoke_subagent", fakeagy.Args{"Subagents": []fakeagy.Args{{"Prompt": "go"}}}), `{"name":"invoke_subagent","args":{"Prompt":"go"}}`},
	} {
		old := toJSON(t, tt.call)
		current := fakeagy.Current.Translate(tt.call)
		if got, back := toJSON(t, current), toJSON(t, fakeagy.Old.Translate(current)); got != tt.current || back != old {
			t.Errorf("%s became %s and then %s", old, got, back)
		}
	}
}
