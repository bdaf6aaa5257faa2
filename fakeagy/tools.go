package fakeagy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

// Tools lists those that the profile offers a model.
func (p Profile) Tools() []string {
	tools := []string{"run_command", "manage_task", "read_url_content", "search_web", "invoke_subagent", "send_message", "generate_image"}
	if p.since(renamedTools) {
		return append(tools, "read_file", "write_file", "edit_file")
	}
	return append(tools, "view_file", "write_to_file", "replace_file_content", "multi_replace_file_content", "list_dir", "find_by_name", "grep_search")
}

// perform does what the call asks, with the hooks' changes.
func (c *Conversation) perform(ctx context.Context, result *Result) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.host.CommandTimeout, time.Minute))
	defer cancel()
	var err error
	if result.Final.Name == "invoke_subagent" { // writes transcripts, which are the host's own
		result.Output, err = c.invokeSubagents(result.Final.Args)
	} else {
		c.host.Performing(func() { result.Output, err = c.useTool(ctx, result) })
	}
	result.Performed = true
	if err != nil {
		result.Error = err.Error()
	}
}

func (c *Conversation) useTool(ctx context.Context, result *Result) (string, error) {
	h, call := c.host, result.Final
	if _, needed := pathArguments[call.Name]; needed && call.path() == "" {
		return "", errors.New("the call names no path")
	}
	path := h.file(call, call.path())
	switch call.Name {
	case "run_command":
		return c.runCommand(ctx, result)
	case "manage_task":
		return c.manageTask(ctx, call)
	case "read_file", "view_file":
		return readLines(path, call.Args)
	case "write_file", "write_to_file":
		return writeContent(path, call)
	case "edit_file", "replace_file_content", "multi_replace_file_content":
		return editContent(path, call)
	case "list_dir":
		return listDir(path)
	case "find_by_name":
		return findByName(ctx, path, call.Args)
	case "grep_search":
		return grepSearch(ctx, path, call.Args)
	case "read_url_content":
		return h.fetch(ctx, call.Args.Text("Url"))
	case "generate_image":
		if err := h.readImages(call); err != nil {
			return "", err
		}
	case "run_workflow":
		exact, _ := call.Args["ScriptPath"].(string) // for this tool alone, the engine prefers the exact name
		if script := cmp.Or(exact, call.Args.Text("ScriptPath")); script != "" {
			if _, err := readText(h.file(call, script)); err != nil {
				return "", err
			}
		}
	}
	return "", nil // the tool needs a service that the host lacks
}

// readImages opens the files that generate_image would send to its service.
func (h *Host) readImages(call Call) error {
	var images []string
	if err := call.Args.decode("ImagePaths", &images); err != nil {
		return err
	}
	for _, image := range images {
		if _, err := readText(h.file(call, image)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conversation) invokeSubagents(args Args) (string, error) {
	var subagents []Args
	if err := args.decode("Subagents", &subagents); err != nil {
		return "", err
	}
	if subagents == nil {
		subagents = []Args{args}
	}
	var text strings.Builder
	for _, subagent := range subagents {
		child, err := c.Subagent(subagent.Text("Prompt"))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "Started subagent %s\n", child.ID)
	}
	return text.String(), nil
}

func (h *Host) fetch(ctx context.Context, address string) (string, error) {
	if isFileURL(address) {
		return readLines(h.file(Call{}, address), nil)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	client := h.HTTP
	if client == nil {
		client = LoopbackClient()
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxOutputBytes))
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = errors.New(response.Status)
	}
	return string(body), err
}

// LoopbackClient refuses any other address.
func LoopbackClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: dialLoopback, DisableKeepAlives: true}}
}

func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if !isLoopback(address) {
		return nil, fmt.Errorf("fakeagy fetches only from loopback, not %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func isLoopback(address string) bool {
	target, err := netip.ParseAddrPort(address)
	return strings.HasPrefix(address, "localhost:") || err == nil && target.Addr().IsLoopback()
}
