package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agy-auto/conformance"
	"agy-auto/conformance/contract"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/internal/agy"
)

// hostFlags choose the program that runs the hooks.
type hostFlags struct {
	kind, payloads string
	exchanges      []contract.Exchange
}

func (f *hostFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.kind, "host", string(host.Fake), "run through this `HOST`: fake (the stand-in), sdk (Google's engine; needs Python) or agy (the one on PATH)")
	flags.StringVar(&f.payloads, "payloads", "", "with --host agy, save what agy sent to its hook to `FILE`, for a bug report")
}

// open finds or installs the host.
func (f *hostFlags) open(cmd *cobra.Command, opts *conformance.Options) (err error) {
	kind := host.Kind(strings.ToLower(f.kind))
	if f.payloads != "" && kind != host.Agy {
		return errors.New("--payloads goes with --host agy")
	}
	switch kind {
	case host.Fake:
	case host.SDK:
		opts.Host, err = host.InstallSDK(cmd.Context(), cmd.ErrOrStderr())
	case host.Agy:
		opts.Host, err = host.FindAgy()
		opts.Exchanges = func(exchanges []contract.Exchange) { f.exchanges = exchanges }
	default:
		err = fmt.Errorf("there is no host %q: choose from %v", f.kind, host.Kinds())
	}
	return err
}

// save keeps what the run found of agy: the payloads, and the finding that `agy-auto install` and `doctor` look for.
func (f *hostFlags) save(rep *result.Report) error {
	if rep.Host == nil || rep.Host.Kind != string(host.Agy) {
		return nil
	}
	home, err := agy.FindHome()
	if err == nil {
		err = rep.SaveVerification(home)
	}
	if err != nil || f.payloads == "" {
		return err
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, exchange := range f.exchanges {
		if err := encoder.Encode(exchange); err != nil {
			return err
		}
	}
	return renameio.WriteFile(f.payloads, lines.Bytes(), 0o644)
}

// suggestAgy tells someone who has an agy that the stand-in is not it.
func suggestAgy(w io.Writer) {
	if _, err := agy.FindProgram(); err == nil {
		fmt.Fprintln(w, "That was the stand-in. To try your own agy, with no account:", shellLine(append(invocation(), "run", "--host", "agy")...))
	}
}
