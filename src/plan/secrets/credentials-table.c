#include "plan/secrets/credentials-table.h"

#include <fnmatch.h>

#include "base/text.h"

/* clang-format off */
static const struct credentials_row rows[] = {
	{ WORKSPACE | TOOLS, LEAVE_OUT, "variables",
	  ".env bin/postactivate bin/preactivate conda-meta/state etc/conda/activate.d/env_vars.* "
	  "etc/conda/deactivate.d/env_vars.*" },
	{ WORKSPACE, LEAVE_OUT, "variables",
	  ".env.* .env-* .env_* .env~ .envrc .envrc.* .envrc~ .dev.vars .dev.vars.* .secrets "
	  ".rbenv-vars" },
	{ WORKSPACE, LEAVE_OUT_IF_SECRET, "variables", "*.env .flaskenv" },
	{ TOOLS, LEAVE_OUT, "variables", "vars postactivate preactivate" },
	{ WORKSPACE | TOOLS, LEAVE_OUT, "credentials",
	  ".netrc .git-credentials .pgpass .vault-token .ssh/id_* .aws/credentials* "
	  ".docker/config.json* .kube/config* .cargo/credentials* .gem/credentials*" },
	{ WORKSPACE, LEAVE_OUT, "credentials", "gha-creds-*.json" },
	{ WORKSPACE, LEAVE_OUT_IF_SECRET, "a token",
	  ".npmrc* .pypirc* .my.cnf .terraformrc .sentryclirc auth.json .secrets.toml "
	  ".streamlit/secrets.toml" },
	{ WORKSPACE, REDACT_SETTINGS, "a token",
	  "pip.conf .condarc .yarnrc .yarnrc.yml bunfig.toml .cargo/config* "
	  "gradle.properties local.properties .mvn/settings.xml* .hg/hgrc* mise.local.toml "
	  ".mise.local.toml .bundle/config*" },
	{ WORKSPACE | TOOLS, REDACT_SETTINGS, "a token",
	  "etc/npmrc uv.toml NuGet.Config NuGet.config nuget.config bin/activate "
	  "etc/conda/activate.d/*" },
	{ WORKSPACE | TOOLS, .globs = "conda-meta", .find = FIND_CONDA_META },
	{ WORKSPACE, .globs = "pyvenv.cfg conda-meta", .find = FIND_PYTHON_MARK },
	{ TOOLS, .globs = "lib python3.*", .find = FIND_PYTHON_LIB },
	{ TOOLS, LEAVE_OUT, "may hold a token",
	  "pip.conf .npmrc .pypirc .condarc .mambarc condarc condarc.d/* credentials "
	  "credentials.toml gradle.properties settings-security.xml" },
	{ TOOLS, REDACT_SETTINGS, "a token",
	  "settings.xml conf/settings.xml libexec/conf/settings.xml opt/maven/conf/settings.xml "
	  "config.toml etc/gemrc etc/yarnrc pipx_metadata.json "
	  "uv-receipt.toml lib/node_modules/npm/npmrc .npm/etc/npmrc init.d/*.gradle* "
	  "conf/buildAgent.properties" },
	{ TOOLS, LEAVE_OUT_FOLDER, "a store of keys", "corefx/cryptography" },
	{ TOOLS, .globs = "index-v5", .find = FIND_NPM_INDEX },
	{ WORKSPACE, .globs = ".gitmodules .lfsconfig .gitconfig", .find = FIND_GIT_CONFIG },
	{ TOOLS, .globs = "etc/gitconfig", .find = FIND_GIT_CONFIG },
	/* A manager and its plugins, and the clones of Cargo, Go, uv, Poetry, pip and Bundler. */
	{ TOOLS, .find = FIND_GIT_FOLDER,
	  .globs = ".git plugins/*/.git git/db/* git/checkouts/*/*/.git registry/index/*/.git "
		   "cache/vcs/* git-v*/db/*/.git git-v*/checkouts/*/*/.git src/*/.git "
		   "bundler/gems/*/.git cache/bundler/git/*" },
	{ TOOLS, REDACT_URLS, "a password in a URL", "cache/vcs/*.info" },
	{ TOOLS, .globs = ".runner .agent _work", .find = FIND_RUNNER_FILE },
	{ TOOLS, LEAVE_OUT, "a CI runner's key", ".credentials .credentials_*" },
	{ TOOLS, .find = FIND_INSTALLATION,
	  .globs = "versions/* versions/node/* envs/* venvs/* installs/*/* candidates/*/* "
		   "tools/* image/*/* hostedtoolcache/*/*/* "
		   "_work/_tool/*/*/* runners/* actions-runner*" },
	/* A row costs nothing where /etc lacks its first name. */
	{ SYSTEM, REDACT_SETTINGS, "a password",
	  "environment* environment.d/* profile profile.d/* profile.local bash.bashrc bashrc "
	  "bash/*rc* zshenv zprofile zshrc zsh/zshenv zsh/zprofile zsh/zshrc fish/config.fish "
	  "fish/conf.d/* pip.conf* pip/pip.conf* xdg/pip/* xdg/uv/* uv/* npmrc* yarnrc gemrc "
	  "maven/settings.xml* mavenrc gradle/*.properties gradle/init.d/* wgetrc "
	  "R/Renviron.site R/Rprofile.site mercurial/hgrc subversion/servers "
	  "apt/apt.conf* apt/sources.list* apt/sources.list.d/* yum.conf yum/yum.conf "
	  "dnf/dnf.conf* dnf/libdnf5.conf.d/* yum.repos.d/* zypp/repos.d/* pacman.d/mirrorlist "
	  "apk/repositories* apk/repositories.d/* sysconfig/proxy default/docker "
	  "docker/daemon.json* containerd/config.toml rancher/*/*.yaml "
	  "systemd/system/docker.service.d/* systemd/system/actions.runner.*" },
	{ SYSTEM, REDACT_ANY, "a password",
	  "apt/apt.conf.d default sysconfig conf.d mysql mysql/conf.d my.cnf.d ldap openldap "
	  "systemd/system.conf.d systemd/system/*.service.d", FIND_SETTINGS_FOLDER },
	{ SYSTEM, LEAVE_OUT, "credentials",
	  "apt/auth.conf* apt/auth.conf.d/* netrc curlrc boto.cfg conda/*condarc* conda/*mambarc* "
	  "conda/condarc.d/* maven/settings-security.xml docker/key.json docker/config.json* "
	  "docker/certs.d/*/*.key containers/auth.json zypp/credentials.d/* dnf/vars/*token* "
	  "dnf/vars/*pass* yum/vars/*token* yum/vars/*pass* gitlab-runner/config.toml "
	  "buildkite-agent/buildkite-agent.cfg" },
	{ SYSTEM, .globs = "gitconfig", .find = FIND_GIT_CONFIG },
};
/* clang-format on */

/* Names that a glob above takes in, but which show how such a file is written. */
static const char *const templates[] = { ".example", ".sample", ".template", ".dist" };

/* What people, editors and package managers append to the name of a copy. */
static const char *const backups[] = {
	"*~",	       "[._-]bak*", "[._-]backup*", "[._-]old*", ".orig*",   ".save*",
	"[._ -]copy*", ".[0-9]*",   ".dpkg-*",	    ".rpm*",	 ".apk-new",
};

/* Of the first three bytes. No glob has a wildcard there, but for the star of `*.EXTENSION`. */
static size_t hash(const char *name)
{
	size_t sum = 0;

	for (size_t i = 0; i < 3 && name[i]; i++)
		sum = sum * 31 + (unsigned char)name[i];
	return sum % PATTERN_HASHES;
}

void patterns_use(struct patterns *patterns, unsigned int scope)
{
	FOR_EACH(pattern, patterns)
		free(pattern->name);
	free(patterns->items);
	*patterns = (struct patterns){ 0 };
	for (const struct credentials_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		for (const char *c = row->globs; (row->scopes & scope) && *c; c += *c == ' ') {
			char *name = xstrndup(c, strcspn(c, " ")), *rest = name;

			c += strlen(name);
			strsep(&rest, "/");
			*LIST_ADD(patterns) = (struct pattern){ row, name, rest ?: "" };
			if (*name == '*')
				patterns->extensions[hash(name + 1)] = true;
			else
				patterns->starts[hash(name)] = true;
		}
	}
}

static bool is_backup_ending(const char *ending)
{
	for (size_t i = 0; *ending && i < ARRAY_SIZE(backups); i++)
		if (fnmatch(backups[i], ending, 0) == 0)
			return true;
	return false;
}

bool patterns_may_match(const struct patterns *patterns, const char *name)
{
	return patterns->starts[hash(name)] || patterns->extensions[hash(strrchr(name, '.') ?: "")];
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (*pattern->name == '*')
		return streq(strrchr(name, pattern->name[1]) ?: "", pattern->name + 1);
	if (pattern->name[0] != name[0] || pattern->name[1] != name[1])
		return false;
	return fnmatch(pattern->name, name, 0) == 0 ||
	       is_backup_ending(text_after(name, pattern->name) ?: "");
}

bool credentials_is_template(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(templates); i++)
		if (streq(strrchr(path, '.') ?: "", templates[i]))
			return true;
	return false;
}

bool credentials_know(const char *path)
{
	struct patterns patterns = { 0 };
	bool known = false;

	patterns_use(&patterns, WORKSPACE);
	FOR_EACH(pattern, &patterns) {
		AUTO_FREE char *glob = xasprintf("*/%s%s%s", pattern->name,
						 *pattern->rest ? "/" : "", pattern->rest);

		known |= fnmatch(glob, path, 0) == 0;
	}
	patterns_use(&patterns, 0);
	return known && !credentials_is_template(path);
}
