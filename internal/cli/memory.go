package cli

import "github.com/spf13/cobra"

func (e *env) addMemory(*cobra.Command) {}
