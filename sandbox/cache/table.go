package cache

// A kind is one tool's cache. Its place is chosen so that the tool's logins lie beside it, not in it.
type kind struct {
	// name is its place in Dir.Own.
	name string
	// variable points the tool at the cache, or at the directory that holds it as sub.
	variable, sub string
	// places are tried in order, and the first that is set counts: $VARIABLE/rest, TOOL#KEY for a setting of a registry.Tool, or a path.
	// $CACHE and $DATA stand for the system's usual directories.
	places []string
	// linked says that the tool needs a writable home. It keeps the projects' own, in which sub is a link to the overlay.
	linked bool
	// follows says that it shares the variable of the kind before it, and so has an overlay exactly if that one has.
	follows bool
	// readOnly says that the tool works with a cache that it cannot write, as long as it has nothing to download.
	readOnly bool
	// omitted are the parts that may hold a login and that the tool can do without. In censored ones, a URL's login is masked.
	omitted, censored []string
	// indexes are files that the tool rewrites. The user's takes the place of the jail's when it is newer.
	indexes []string
	seed    seed
}

// A seed says how the projects' own cache starts from the user's where there is no overlay.
type seed struct {
	// marks are files of which a project must have one, if any are listed.
	marks []string
	// copies are the parts to copy, and links the patterns of those to link to, which stay read-only.
	copies, links []string
}

// eachEntry matches all of a directory's entries but the hidden ones.
const eachEntry = "[^.]*"

var kinds = [...]kind{
	{
		name: "go-build", variable: "GOCACHE", places: []string{"$GOCACHE", "go#GOCACHE", "$CACHE/go-build"},
		seed: seed{marks: []string{"go.mod", "go.work"}, copies: []string{"."}},
	},
	{
		name: goModules, variable: "GOMODCACHE", readOnly: true, omitted: []string{"cache/vcs"},
		places: []string{"$GOMODCACHE", "go#GOMODCACHE", "$GOPATH/pkg/mod", "go#GOPATH/pkg/mod", "~/go/pkg/mod"},
	},
	{
		name: "cargo/registry", variable: "CARGO_HOME", sub: "registry", readOnly: true,
		places:   []string{"$CARGO_HOME/registry", "~/.cargo/registry"},
		censored: []string{"index/*/config.json", "index/*/.git/FETCH_HEAD", "index/*/.git/config"},
		seed:     seed{marks: []string{"Cargo.toml"}, copies: []string{"index", "cache"}},
	},
	{
		name: "cargo/git", variable: "CARGO_HOME", sub: "git", follows: true, places: []string{"$CARGO_HOME/git", "~/.cargo/git"},
		censored: []string{"db/*/FETCH_HEAD", "db/*/config", "checkouts/*/*/.git/config", "checkouts/*/*/.git/modules/*/config"},
		seed:     seed{marks: []string{"Cargo.toml"}, copies: []string{"db"}},
	},
	{
		// npm finds a locked package by its digest, without the index of URLs.
		name: "npm", variable: "npm_config_cache", places: []string{"$npm_config_cache", "$NPM_CONFIG_CACHE", "npm#cache", "~/.npm"},
		omitted:  []string{"_logs", "_cacache/index-v5", "_cacache/tmp"},
		censored: []string{"_npx/*/package*.json", "_npx/*/node_modules/.package-lock.json"},
		seed:     seed{marks: []string{"package-lock.json"}, copies: []string{"_cacache/content-v2"}},
	},
	{
		name: pnpmStore,
		places: []string{
			"$pnpm_config_store_dir", "$npm_config_store_dir", "npm#store-dir", "pnpm#store-dir", "$PNPM_HOME/store", "$DATA/pnpm/store",
		},
		omitted: []string{"v10/projects", "v11/projects"}, seed: seed{marks: []string{"pnpm-lock.yaml"}, copies: []string{"."}},
	},
	{name: "pnpm/metadata-v1.3", linked: true, places: []string{"$CACHE/pnpm/metadata-v1.3"}},
	{
		name: "yarn", variable: "YARN_CACHE_FOLDER", places: []string{"$YARN_CACHE_FOLDER", "yarn#cache-folder", "$CACHE/yarn"},
		omitted: []string{"v6/.tmp"},
		// Only a package from a URL or from git has a name that does not end in "-integrity".
		censored: []string{"v6/*[^y]/node_modules/*/.yarn-metadata.json", "v6/*[^y]/node_modules/@*/*/.yarn-metadata.json"},
	},
	{
		name: "yarn-berry", variable: "YARN_GLOBAL_FOLDER",
		places: []string{"$YARN_GLOBAL_FOLDER", "yarn#globalFolder", "$XDG_DATA_HOME/yarn/berry", "~/.yarn/berry"},
		seed:   seed{marks: []string{".yarnrc.yml"}, links: []string{"cache/*.zip"}},
	},
	{
		name: "bun", variable: "BUN_INSTALL_CACHE_DIR",
		places: []string{"$BUN_INSTALL_CACHE_DIR", "$BUN_INSTALL/install/cache", "~/.bun/install/cache"}, censored: []string{"*.git/config"},
	},
	{name: "deno", variable: "DENO_DIR"},
	{
		name: "corepack", variable: "COREPACK_HOME",
		places:  []string{"$COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack", "~/.cache/node/corepack"},
		indexes: []string{"lastKnownGood.json"}, seed: seed{copies: []string{"lastKnownGood.json"}, links: []string{"v1/*/*"}},
	},
	{name: "node-gyp", variable: "npm_package_config_node_gyp_devdir", places: []string{"npm#devdir", "$CACHE/node-gyp"}, seed: seed{links: []string{eachEntry}}},
	{
		name: "pip", variable: "PIP_CACHE_DIR", places: []string{"$PIP_CACHE_DIR", "pip#cache-dir", "$CACHE/pip"},
		seed: seed{marks: []string{"requirements.txt"}, copies: []string{"."}},
	},
	{
		name: "uv", variable: "UV_CACHE_DIR", places: []string{"$UV_CACHE_DIR", "uv#cache-dir", "$XDG_CACHE_HOME/uv", "~/.cache/uv"},
		censored: []string{"git-v0/db/*/.git/config", "git-v0/db/*/.git/FETCH_HEAD", "git-v0/checkouts/*/*/.git/config"},
	},
	{
		name: "pypoetry", variable: "POETRY_CACHE_DIR", places: []string{"$POETRY_CACHE_DIR", "poetry#cache-dir", "$CACHE/pypoetry"},
		// Its cache of indexes keeps each request header that the answer's Vary names, which may be Authorization.
		omitted:  []string{"cache/repositories/*/_http", "virtualenvs/*/pip.conf"},
		censored: []string{"virtualenvs/*/src/*/.git/config"}, seed: seed{marks: []string{"poetry.lock"}, copies: []string{"artifacts"}},
	},
	{
		// Its database names each hook's environment by an absolute path, so a copy of that is enough.
		name: "pre-commit", variable: "PRE_COMMIT_HOME",
		places:  []string{"$PRE_COMMIT_HOME", "$XDG_CACHE_HOME/pre-commit", "~/.cache/pre-commit"},
		omitted: []string{"patch*", "pre-commit.log"}, censored: []string{"db.db", "repo*/.git/config", "repo*/.git/FETCH_HEAD"},
		indexes: []string{"db.db"}, seed: seed{marks: []string{".pre-commit-config.yaml"}, copies: []string{"db.db"}},
	},
	{name: mavenRepository, places: []string{"maven#localRepository", "~/.m2/repository"}},
	{
		name: "maven-wrapper/wrapper", variable: "MAVEN_USER_HOME", sub: "wrapper", linked: true,
		places: []string{"$MAVEN_USER_HOME/wrapper", "~/.m2/wrapper"}, seed: seed{links: []string{"dists/*"}},
	},
	{
		// The rest of Gradle's caches holds other projects' build scripts and their settings.
		name: gradleModules, variable: "GRADLE_USER_HOME", sub: "caches/modules-2", linked: true,
		places: []string{"$GRADLE_USER_HOME/caches/modules-2", "~/.gradle/caches/modules-2"},
	},
	{
		name: "gradle/wrapper", variable: "GRADLE_USER_HOME", sub: "wrapper", linked: true,
		places: []string{"$GRADLE_USER_HOME/wrapper", "~/.gradle/wrapper"},
		seed:   seed{links: []string{"dists/*/*/gradle-*[^k]", "dists/*/*/*.ok"}},
	},
	{
		name: "bundler", variable: "BUNDLE_USER_CACHE", places: []string{"$BUNDLE_USER_CACHE", "$BUNDLE_USER_HOME/cache", "~/.bundle/cache"},
		omitted: []string{"git"},
	},
	{name: "clang-modules", variable: "CLANG_MODULE_CACHE_PATH"}, // Swift's too.
	{name: "ccache", variable: "CCACHE_DIR"},
	{name: "dotnet", variable: "DOTNET_CLI_HOME"},
	{name: "matplotlib", variable: "MPLCONFIGDIR"},
	{
		name: "playwright", variable: "PLAYWRIGHT_BROWSERS_PATH", seed: seed{links: []string{eachEntry}},
		places: []string{"$PLAYWRIGHT_BROWSERS_PATH", "$CACHE/ms-playwright"},
	},
	{
		name: "puppeteer", variable: "PUPPETEER_CACHE_DIR", places: []string{"$PUPPETEER_CACHE_DIR", "~/.cache/puppeteer"},
		seed: seed{links: []string{"*/*"}},
	},
	{name: "Cypress", variable: "CYPRESS_CACHE_FOLDER", places: []string{"$CYPRESS_CACHE_FOLDER", "$CACHE/Cypress"}, seed: seed{links: []string{eachEntry}}},
	{
		name: "huggingface/hub", variable: "HF_HUB_CACHE", seed: seed{links: []string{eachEntry}},
		omitted: []string{"token", "stored_tokens"}, // Some users give it the same place as HF_HOME.
		places:  []string{"$HF_HUB_CACHE", "$HF_HOME/hub", "$XDG_CACHE_HOME/huggingface/hub", "~/.cache/huggingface/hub"},
	},
}

// The kinds that take more than their variable.
const (
	goModules       = "go-mod"
	pnpmStore       = "pnpm/store"
	mavenRepository = "maven"
	gradleModules   = "gradle/caches/modules-2"
)
