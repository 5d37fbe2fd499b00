// The settings that are known to be harmless, for each program. Any other is withheld, unless its value is plainly no
// secret. Nested keys are joined by dots.
import { isSecretKey, isSecretName } from "../secret-patterns.ts";
import type { IsHarmless } from "./filter.ts";

/** In a pattern, `*` stands for anything. Case does not count, and `-` also stands for `_`. */
function anyOf(patterns: string): IsHarmless {
  // Compiled at its first use, since most runs need none of these.
  let compiled: RegExp | undefined;
  return (key) => {
    compiled ??= new RegExp(`^(${toAlternatives(patterns)})$`, "i");
    return key.length <= 300 && compiled.test(key);
  };
}

function toAlternatives(patterns: string): string {
  return patterns.trim().replaceAll(".", "\\.").replaceAll("*", ".*").replaceAll("-", "[-_]").replace(/\s+/g, "|");
}

/** The same, but a wildcard never covers the name of a secret. */
function settings(patterns: string): IsHarmless {
  const isListed = anyOf(patterns);
  return (key) => isListed(key) && !isSecretKey(key.slice(key.lastIndexOf(".") + 1));
}

/** These only sound like secrets. */
const isHarmlessInGit = anyOf(`
  alias.* color.* pretty.* pager.* *.signingkey http.sslkey http.proxysslkey sendemail.smtpauth lfs.access
`);

const isGitSetting = settings(`
  user.name user.email user.useconfigonly user.username author.* committer.* include.path includeif.path safe.* url.*insteadof
  add.* advice.* am.* apply.* attr.* blame.* branch.* browser.* bundle.* checkout.* clean.* clone.* column.* commit.*
  commitgraph.* completion.* core.* credential.* diff.* difftool.* extensions.* feature.* fetch.* filter.* format.* fsck.*
  fsmonitor.* gc.* gpg.* grep.* gui.* guitool.* help.* hook.* i18n.* index.* init.* interactive.* lfs.* log.* mailmap.*
  maintenance.* man.* merge.* mergetool.* notes.* pack.* protocol.* pull.* push.* rebase.* receive.* remote.* remotes.*
  repack.* rerere.* reset.* revert.* sequence.* sparse.* ssh.* stash.* status.* submodule.* tag.* tar.* trailer.* transfer.*
  uploadpack.* versionsort.* web.* worktree.*
  http.proxy* http.ssl* http.version http.postbuffer http.lowspeed* http.cookiefile http.followredirects http.useragent https.proxy
  sendemail.smtpserver* sendemail.smtpuser sendemail.smtpencryption sendemail.from sendemail.to sendemail.cc sendemail.confirm
  sendemail.suppresscc imap.host imap.folder imap.user
  github.user gitlab.user hub.protocol hub.host ghq.root delta.* diff-so-fancy.* difftastic.* gitflow.* tig.* absorb.*
`);

export const git: IsHarmless = (key) => isHarmlessInGit(key) || isGitSetting(key);

/** git and its tools need all of a repository's own settings, so only what is named like a secret goes. */
export const gitRepository: IsHarmless = (key) => isHarmlessInGit(key) || !isSecretKey(key.replace(/^[^.]*\./, ""));

/** npm, pnpm and Yarn 1. */
export const npm: IsHarmless = settings(`
  *registry *mirror *-site *-host *-host-url *-base-url *-download-url disturl *proxy ca cafile *:cafile *:certfile
  prefix cache tmp *-dir *-folder *-path python shell script-shell editor browser viewer node-options node-gyp msvs-version
  email *:email init-* init.* save-* tag tag-version-prefix version-* message scope access before omit include only
  loglevel logs-max audit-level auth-type fetch-* network-* maxsockets cpu os libc depth install-strategy lockfile-version
  *hoist-pattern node-linker package-import-method resolution-mode *node-version *release-age* lastupdatecheck yarn-offline-*
`);

export const pip: IsHarmless = settings(`
  index index-url extra-index-url find-links trusted-host proxy cert client-cert timeout default-timeout retries *-dir
  no-binary only-binary use-feature use-deprecated upgrade-strategy progress-bar format constraint requirement target prefix
  root src log python exists-action keyring-provider root-user-action
`);

export const yarn: IsHarmless = settings(`
  *registry *registryserver *proxy *folder *path *filename *mode *level nodelinker nmhoistinglimits checksumbehavior
  default* httptimeout httpretry init* npmpublishaccess npmminimalagegate plugins unsafehttpwhitelist logfilters
  supportedarchitectures.* packageextensions.* progressbarstyle
`);

export const conda: IsHarmless = settings(`
  *channels *channels.* channel-alias channel-priority *-dirs *-packages proxy-servers.* ssl-verify solver subdir subdirs
  env-prompt default-activation-env repodata-fns root-prefix conda-build.root-dir conda-build.pkg-format
`);

/** Bundler keeps a login under the name of its host, as BUNDLE_GEMS__EXAMPLE__COM. */
export const bundler: IsHarmless = anyOf(`
  BUNDLE_MIRROR__* BUNDLE_BUILD__* BUNDLE_LOCAL__* BUNDLE_GEM__TEST BUNDLE_GEM__CI BUNDLE_GEM__LINTER BUNDLE_GEM__GITHUB_USERNAME
  BUNDLE_PATH BUNDLE_BIN BUNDLE_CACHE_PATH BUNDLE_GEMFILE BUNDLE_WITH BUNDLE_WITHOUT BUNDLE_ONLY BUNDLE_SHEBANG BUNDLE_SSL_CA_CERT
`);

const isBunScope = (key: string): boolean => /^install\.scopes\.[^.]+$/.test(key);
const isBunSetting = settings(`
  install.registry *.url install.cache install.cache.dir install.*dir install.ca install.cafile install.auto install.linker
  install.lockfile.* install.minimumreleaseage* run.* test.* preload loglevel jsx* loader.*
`);

export const bun: IsHarmless = (key) => isBunScope(key) || isBunSetting(key);

export const uv: IsHarmless = settings(`
  *index-url *find-links index.name index.url index.publish-url index.format index.authenticate *index-strategy *-dir
  *keyring-provider *allow-insecure-host *link-mode *python* pypy-install-mirror *resolution *prerelease *exclude-newer*
  required-version publish-url *proxy *-binary *-package add-bounds fork-strategy
`);

const isCargoSetting = settings(`
  build.* target.* host.* profile.* source.* patch.* net.* http.* term.* doc.* install.* resolver.* unstable.* cache.*
  cargo-new.* future-incompat-report.* paths include registry.default registries.*.index registries.*.protocol
`);
const isHarmlessInCargo = anyOf("alias.* *credential-provider *credential-providers credential-alias.*");

/** `[env]` is judged as the person's own variables are. */
export const cargo: IsHarmless = (key) =>
  key.startsWith("env.") ? !isSecretName(key.split(".")[1] ?? "") : isHarmlessInCargo(key) || isCargoSetting(key);

/** Properties of the JVM and of builds. */
const isJavaProperty = settings(`
  org.gradle.* kotlin.* kapt.* ksp.* android.* maven.* project.build.* project.reporting.* java.* file.encoding
  *.proxyhost *.proxyport *.nonproxyhosts *.socksproxyhost *.socksproxyport *.truststore *.truststoretype *.protocols
  systemprop.file.encoding systemprop.java.* systemprop.user.* *timeout *version *home *dir
  *repourl *repo.url *repositoryurl *repository.url *mirror *mirrorurl *mirror.url *contexturl *nexusurl *host.url *deploymentrepository
`);

export const gradle: IsHarmless = (key) => isJavaProperty(key) && !key.includes(".signing.");

const isMavenSetting = settings(`
  settings.localrepository settings.plugingroups.* settings.activeprofiles.* settings.mirrors.* settings.servers.server.id
  settings.servers.server.*permissions *.proxy.id *.proxy.protocol *.proxy.host *.proxy.port *.proxy.nonproxyhosts
  *.profile.id *.profile.activation.* *.repository.* *.pluginrepository.*
`);

export const maven: IsHarmless = (key) => {
  const property = /^settings\.profiles\.profile\.properties\.(.*)/.exec(key)?.[1];
  return property === undefined ? isMavenSetting(key) : isJavaProperty(property);
};
