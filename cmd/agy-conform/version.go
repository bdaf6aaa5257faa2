package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"agy-auto/internal/build"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the commit",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println(build.Describe("agy-conform")) },
	}
}
