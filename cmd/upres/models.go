package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"upres"
)

func modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models",
		Short: "Look into model files",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "info FILE",
		Short: "Show a model's architecture, scale and size",
		Args:  cobra.ExactArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			m, err := upres.DescribeModel(args[0])
			if err != nil {
				return err
			}
			return report(cmd, m, func(w *strings.Builder) {
				fmt.Fprintf(w, "Architecture\t%s (%s)\nScale\t%dx\nChannels\t%d\n", m.Architecture, m.Variant, m.Scale, m.Channels)
				fmt.Fprintf(w, "Parameters\t%d\nCost\t%.3g MFLOP a source pixel\n", m.Parameters, m.FLOPsPerPixel/1e6)
				fmt.Fprintf(w, "Safe in fp16\t%t\nContainer\t%s\n", m.HalfSafe, m.Container)
			})
		}),
	})
	return cmd
}
