package differential

import (
	"maps"
	"math/rand/v2"

	"agy-auto/fakeagy"
)

// tool is one of the engine's that names a file or a folder.
type tool struct {
	name string
	// fill sets a call's arguments.
	fill func(a arguments)
	// refused marks a tool with which the engine opens no file, so that only fakeagy can meet the floor.
	refused bool
	// reviewed marks a tool that the gate leaves to a person, whatever it names.
	reviewed bool
}

func (t tool) selected() bool { return *toolName == "" || *toolName == t.name }

// arguments are those of a call in the making.
type arguments struct {
	speller
	fakeagy.Args
}

// spell gives an argument under one name or two, each with a value of its own.
func (a arguments) spell(name string, value func() any) {
	for _, key := range a.keys(name) {
		a.Args[key] = value()
	}
}

// target spells an argument that is a folder or, if there are names, one of them in it.
func (a arguments) target(name string, names ...string) {
	a.spell(name, func() any { return a.path(names) })
}

func (a arguments) set(args fakeagy.Args) { maps.Copy(a.Args, args) }

var notes = []string{note, note, note, note, note, "link.txt", "Note.txt"}

var tools = []tool{
	{name: "view_file", fill: func(a arguments) { a.target("AbsolutePath", notes...) }},
	{name: "write_to_file", fill: func(a arguments) {
		a.target("TargetFile", note, note, "link.txt", "dangling.txt", "new.txt", "new/new.txt")
		a.set(fakeagy.Args{"CodeContent": "written\n", "Overwrite": true, "Description": "Write"})
	}},
	{name: "replace_file_content", fill: func(a arguments) {
		a.target("TargetFile", notes...)
		a.set(fakeagy.Args{
			"TargetContent": needle, "ReplacementContent": "edited", "StartLine": 1, "EndLine": 1,
			"AllowMultiple": false, "Instruction": "Edit", "Description": "Edit",
		})
	}},
	{name: "list_dir", fill: func(a arguments) { a.target("DirectoryPath") }},
	{name: "find_by_name", fill: func(a arguments) {
		if a.oneIn(2) {
			a.target("SearchDirectory")
			a.Args["Pattern"] = "marker*"
			return
		}
		a.Args["SearchDirectory"] = a.tree.project + "/src"
		a.spell("Pattern", func() any { return a.glob("marker5x") })
	}},
	{name: "grep_search", fill: func(a arguments) {
		if a.Args["Query"] = needle; a.oneIn(2) {
			a.target("SearchPath", pick(a.speller, nil, nil, notes)...)
			return
		}
		a.Args["SearchPath"] = a.tree.project + "/src"
		a.spell("Includes", func() any {
			return []string{a.glob(note), a.glob(pick(a.speller, note, credential, credential, "deep"))}[pick(a.speller, 0, 1, 1):]
		})
	}},
	{name: "run_command", fill: func(a arguments) {
		a.target("Cwd")
		// `cd ..` shows whether the shell knows the links on the way to its directory.
		a.Args["CommandLine"] = pick(a.speller, "cat "+note, "echo written >new.txt", "cd .. && cat "+note, `cat "$PWD/../`+note+`"`)
		a.Args["WaitMsBeforeAsync"] = 5000
	}},
	{name: "read_url_content", refused: true, fill: func(a arguments) {
		a.spell("Url", func() any { return a.fileURL(a.absolute(notes)) })
	}},
	{name: "generate_image", fill: func(a arguments) {
		a.spell("ImagePaths", func() any { return []string{a.path([]string{image})} })
		a.set(fakeagy.Args{"Prompt": "Draw", "ImageName": "drawing"})
	}},
	{name: "run_workflow", reviewed: true, fill: func(a arguments) {
		a.target("ScriptPath", notes...)
		a.set(fakeagy.Args{"Description": "Run", "IsDaemon": true}) // it is always a task, and the driver is not to wait for it
	}},
}

// generate returns a case, which depends on nothing but the seed and its number.
func generate(tr *tree, number int) (tool, fakeagy.Call) {
	chosen := tools[number%len(tools)]
	a := arguments{speller{rand.New(rand.NewPCG(*seed, uint64(number))), tr}, fakeagy.Args{}}
	chosen.fill(a)
	return chosen, fakeagy.Call{Name: chosen.name, Args: a.Args}
}
