package sandbox

// A FileOp is what a command is about to do to a file.
type FileOp byte

// The operations.
const (
	// OpRead opens a regular file for reading, or executes it. See [Command.ObserveReads].
	OpRead FileOp = 'r'
	// OpWrite opens a regular file for writing, and keeps some or all of its content.
	OpWrite FileOp = 'w'
	// OpReplace creates a regular file, or empties one.
	OpReplace FileOp = 't'
	// OpMake makes a folder, a symbolic link or a pipe.
	OpMake FileOp = 'm'
	// OpRemove removes a file or an empty folder.
	OpRemove FileOp = 'd'
	// OpMove renames From, which may be a folder, to Path, and replaces what is there.
	OpMove FileOp = 'v'
	// OpExchange swaps From and Path.
	OpExchange FileOp = 'x'
	// OpLink makes Path a hard link to From.
	OpLink FileOp = 'l'
	// OpAttributes changes a mode or a time.
	OpAttributes FileOp = 'a'
	// OpFailed says that the operation just before it did not take place.
	OpFailed FileOp = 'f'
	// OpQuiet says that every change so far is complete, except in the files that are Open.
	// It comes a few times a second while a command changes files, and not at its end.
	OpQuiet FileOp = 'q'
)

// A FileEvent tells of a file in a command's workspace, home or granted folders. Its paths are
// absolute and have no links in them, except that the last part may be the link that is meant.
type FileEvent struct {
	Op         FileOp
	Path, From string
	Open       []string
}

// Observed reports whether commands at this level tell [Command.Observe] what they do.
func (l Level) Observed() bool { return l == Namespaces || l == Landlock }
