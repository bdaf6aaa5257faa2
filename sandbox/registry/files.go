package registry

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"
)

// Tool is the program that reads a File.
type Tool string

// The tools. Other stands for the system's files, and for the tools that need no name.
const (
	ToolNPM     Tool = "npm"
	ToolPnpm    Tool = "pnpm"
	ToolYarn    Tool = "yarn"
	ToolPoetry  Tool = "poetry"
	ToolPip     Tool = "pip"
	ToolUV      Tool = "uv"
	ToolGo      Tool = "go"
	ToolCargo   Tool = "cargo"
	ToolMaven   Tool = "maven"
	ToolGradle  Tool = "gradle"
	ToolBundler Tool = "bundler"
	Other       Tool = "other"
	// logins marks a file that holds nothing else, and that the jail never sees.
	logins Tool = ""
)

// HasOwnHome reports whether the jail gives the tool another home, where it must be given its files on every back end.
func (t Tool) HasOwnHome() bool { return t == ToolCargo || t == ToolMaven || t == ToolGradle }

// configFile is a place where a tool keeps the user's settings.
type configFile struct {
	tool   Tool
	path   string
	format format
	censor censor
	read   func(*reader, *document)
}

// files lists them, whether or not they exist. Of one tool's, the later takes precedence.
func (src Source) files() []configFile {
	in := func(usual string, variables ...string) string {
		return cmp.Or(src.getenv(variables...), src.Home+"/"+usual)
	}
	config, library := in(".config", "XDG_CONFIG_HOME"), in("Library/Application Support")
	cargo, gradle, poetry := in(".cargo", "CARGO_HOME"), in(".gradle", "GRADLE_USER_HOME"), config+"/pypoetry"
	files := make([]configFile, 0, 40)
	add := func(tool Tool, f format, c censor, read func(*reader, *document), paths ...string) {
		for _, file := range paths {
			if file != "" {
				files = append(files, configFile{tool, path.Clean(file), f, c, read})
			}
		}
	}
	add(Other, npmrc, noLogins, (*reader).readNPM, "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc")
	add(ToolPnpm, npmrc, noLogins, (*reader).readNPM, in("Library/Preferences/pnpm/rc"), config+"/pnpm/rc")
	add(ToolYarn, yarnrc, noLogins, (*reader).readNPM, in(".yarnrc"))
	add(ToolYarn, yaml, noLogins, (*reader).readYarn, in(".yarnrc.yml"))
	add(Other, tomlFormat, noLogins, (*reader).readBun, config+"/.bunfig.toml", in(".bunfig.toml"))
	add(ToolNPM, npmrc, noLogins, (*reader).readNPM, in(".npmrc", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG"))
	add(ToolPip, pipConf, noLogins, (*reader).readPip, "/etc/xdg/pip/pip.conf", "/etc/pip.conf",
		in(".pip/pip.conf"), library+"/pip/pip.conf", config+"/pip/pip.conf", src.getenv("PIP_CONFIG_FILE"))
	add(ToolUV, tomlFormat, noLogins, (*reader).readUV, "/etc/uv/uv.toml", config+"/uv/uv.toml", src.getenv("UV_CONFIG_FILE"))
	add(ToolPoetry, tomlFormat, noLogins, (*reader).readPoetry, library+"/pypoetry/config.toml", poetry+"/config.toml")
	add(logins, tomlFormat, noLogins, (*reader).readPoetry, library+"/pypoetry/auth.toml", poetry+"/auth.toml")
	add(ToolGo, npmrc, noLogins, (*reader).readGo, library+"/go/env", cmp.Or(src.getenv("GOENV"), config+"/go/env"))
	add(ToolCargo, tomlFormat, noLogins, (*reader).readCargo, cargo+"/config.toml", cargo+"/config")
	add(logins, tomlFormat, noLogins, (*reader).readCargo, cargo+"/credentials.toml", cargo+"/credentials")
	add(Other, xmlFormat, mavenCensor, (*reader).readMaven, "/etc/maven/settings.xml")
	add(ToolMaven, xmlFormat, mavenCensor, (*reader).readMaven, in(".m2/settings.xml"))
	add(ToolGradle, properties, gradleCensor, (*reader).readGradle, gradle+"/gradle.properties")
	scripts, _ := filepath.Glob(gradle + "/init.d/*.gradle*") // With an odd home, none is found.
	add(ToolGradle, script, noLogins, (*reader).readGradle, append(scripts, gradle+"/init.gradle", gradle+"/init.gradle.kts")...)
	add(Other, yaml, noLogins, (*reader).readGem, in(".gemrc"))
	add(ToolBundler, yaml, bundlerCensor, (*reader).readBundler, in(".bundle/config", "BUNDLE_USER_CONFIG"))
	return files
}

func (src Source) netrc() string { return cmp.Or(src.getenv("NETRC"), src.Home+"/.netrc") }

// Lookup returns a function that gives the last value of a name in the user's files for a tool, in whatever section.
func (src Source) Lookup() func(tool Tool, name string) string {
	files, r, texts := src.files(), &reader{src: src}, map[string]string{}
	return func(tool Tool, name string) (value string) {
		for _, f := range files {
			if f.tool != tool {
				continue
			}
			if _, read := texts[f.path]; !read {
				texts[f.path], _ = r.load(f.path)
			}
			if !strings.Contains(texts[f.path], name) {
				continue // The hook asks this for each command, and most files need no parsing.
			}
			d, _ := f.format(texts[f.path], f.censor) // The tool cannot read it either.
			for _, s := range d.settings {
				if s.name() == name {
					value = s.value
				}
			}
		}
		return value
	}
}
