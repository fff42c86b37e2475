/* Where credentials are usually kept. No trial shows these. */
#include "cmd/why/suspects.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "config/glob.h"

static const struct {
	const char *variable; /* names the folder; or NULL */
	const char *folder;   /* its usual place in the home; or NULL */
	const char *globs;    /* with a space between them; "." is the folder or file itself */
} stores[] = {
	/* clang-format off */
	{ NULL, ".",
	  ".ssh .netrc .authinfo* .git-credentials .git-credential-cache .pypirc .npmrc .yarnrc "
	  ".yarnrc.yml .condarc .pgpass .my.cnf .mylogin.cnf .s3cfg .boto .gsutil .oci .mc "
	  ".vault-token .terraformrc .terraform.d/credentials* .pulumi/credentials.json .aws "
	  ".databrickscfg .dockercfg .kaggle .huggingface .gem/credentials .bundle/config "
	  ".composer/auth.json .ivy2/.credentials .sbt/.credentials .nuget/NuGet .pip/pip.conf "
	  ".subversion/auth .ansible/galaxy_token .minikube .pki .mozilla .thunderbird .gnome2/keyrings "
	  ".Xauthority .ICEauthority .env .env.* .envrc .secrets .*_history .*.history .histfile "
	  ".pg_service.conf .dbt/profiles.yml .snowflake .snowsql .sentryclirc .msmtprc .cvspass "
	  ".claude .claude.json* .codex .gemini snap .var/app" },
	{ "XDG_CONFIG_HOME", ".config",
	  "gh hub glab-cli git/credentials gcloud doctl hcloud rclone op sops age helm "
	  "containers/auth.json pip/pip.conf uv/uv.toml pypoetry/auth.toml composer/auth.json "
	  "pnpm/rc NuGet configstore netlify github-copilot google-chrome* chromium BraveSoftware "
	  "microsoft-edge* mozilla Bitwarden* 1Password keepassxc Signal Slack "
	  "stripe openstack" },
	{ "XDG_DATA_HOME", ".local/share",
	  "keyrings kwalletd python_keyring uv/credentials gem/credentials pki fish/fish_history" },
	{ "XDG_CACHE_HOME", ".cache",
	  "git/credential huggingface/token huggingface/stored_tokens" },
	{ "GNUPGHOME", ".gnupg", "." },
	{ "PASSWORD_STORE_DIR", ".password-store", "." },
	{ "DOCKER_CONFIG", ".docker", "." },
	{ "KUBECONFIG", ".kube", "." },
	{ "AZURE_CONFIG_DIR", ".azure", "." },
	{ "CARGO_HOME", ".cargo", "credentials credentials.toml" },
	{ "MAVEN_USER_HOME", ".m2", "settings.xml settings-security.xml" },
	{ "GRADLE_USER_HOME", ".gradle", "gradle.properties" },
	{ "NVM_DIR", ".nvm", ".npmrc" },
	{ "HF_HOME", NULL, "token stored_tokens" },
	{ "AWS_CONFIG_FILE", NULL, "." },
	{ "AWS_SHARED_CREDENTIALS_FILE", NULL, "." },
	{ "AWS_WEB_IDENTITY_TOKEN_FILE", NULL, "." },
	{ "CLOUDSDK_CONFIG", NULL, "." },
	{ "GOOGLE_APPLICATION_CREDENTIALS", NULL, "." },
	{ "GH_CONFIG_DIR", NULL, "." },
	{ "HISTFILE", NULL, "." },
	{ "KRB5CCNAME", NULL, "." },
	{ "NETRC", NULL, "." },
	{ "NPM_CONFIG_USERCONFIG", NULL, "." },
	{ "PGPASSFILE", NULL, "." },
	{ "PGSERVICEFILE", NULL, "." },
	{ "PIP_CONFIG_FILE", NULL, "." },
	{ "REGISTRY_AUTH_FILE", NULL, "." },
	{ "XAUTHORITY", NULL, "." },
	{ "XDG_RUNTIME_DIR", NULL, "." },
	/* clang-format on */
};

static void add_real(struct strv *paths, const char *path)
{
	char *real = path && path_type("/", path) ? path_resolve(path, NULL) : NULL;

	if (real)
		strv_take(paths, real);
}

static void add_matches(struct strv *paths, const char *folder, const char *globs)
{
	AUTO_FREE char *top = glob_escape(folder);
	AUTO_STRV struct strv patterns = { 0 };

	strv_split(&patterns, globs, ' ');
	FOR_EACH(pattern, &patterns) {
		AUTO_FREE char *whole = path_join(top, *pattern);
		AUTO(globfree) glob_t found = { 0 };

		glob(whole, 0, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_real(paths, found.gl_pathv[i]);
	}
}

static void add_usual(struct strv *paths, const char *home)
{
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
		AUTO_FREE char *folder =
			stores[i].folder ? path_join(home, stores[i].folder) : NULL;

		if (folder)
			add_matches(paths, folder, stores[i].globs);
	}
}

/* KUBECONFIG is a list, KRB5CCNAME starts with "FILE:", and many tools expand ~ themselves. */
static void add_places(struct strv *paths, const char *home, const char *value, const char *globs)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	AUTO_STRV struct strv places = { 0 };

	strv_split(&places, value, ':');
	FOR_EACH(place, &places) {
		const char *in_home = text_after(*place, "~/");
		const char *base = in_home ? home : cwd;
		AUTO_FREE char *folder = path_join(base ?: "/", in_home ?: *place);

		if (**place)
			add_matches(paths, folder, globs);
	}
}

/* In any letter case, which is how npm reads its variables. */
static void add_moved(struct strv *paths, const char *home)
{
	for (char **entry = environ; entry && *entry; entry++) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

		for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
			if (stores[i].variable && strcasecmp(name, stores[i].variable) == 0)
				add_places(paths, home, getenv(name) ?: "", stores[i].globs);
	}
}

/* The home that @path lies in, to judge by its name; or NULL. */
static char *home_around(const char *path)
{
	const char *rest = path_below(path, "/home");

	if (rest && *rest)
		return xstrndup(path, rest - path + strcspn(rest, "/"));
	return path_below(path, "/root") ? xstrdup("/root") : NULL;
}

void stores_list(const struct plan *plan, const struct strv *named, struct strv *paths)
{
	AUTO_STRV struct strv homes = { 0 };

	if (plan->host_home)
		strv_add(&homes, plan->host_home);
	FOR_EACH(path, named) {
		AUTO_FREE char *home = home_around(*path);

		if (home && !strv_has(&homes, home))
			strv_add(&homes, home);
	}
	FOR_EACH(home, &homes)
		add_usual(paths, *home);
	add_moved(paths, plan->host_home);
	FOR_EACH(value, &plan->settings->hide) {
		AUTO_ERROR struct error error = { 0 };
		AUTO_FREE char *path = value_to_path(value, &error);

		add_real(paths, path);
	}
}
