package main

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"agy-auto/conformance/mcp"
)

func newMCPCommand() *cobra.Command {
	var programs mcp.Programs
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve doctor, check, review, log, policy, list and run as MCP tools on stdio",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if programs.Conform, err = os.Executable(); err != nil {
				return err
			}
			if programs.Gate == "" {
				if programs.Gate, err = exec.LookPath(filepath.Join(filepath.Dir(programs.Conform), "agy-auto")); err != nil {
					programs.Gate = "agy-auto"
				}
			}
			return mcp.Serve(cmd.Context(), programs)
		},
	}
	cmd.Flags().StringVar(&programs.Gate, "agy-auto", "", "the agy-auto `program` to run (default: the one beside this program, or on PATH)")
	return cmd
}
