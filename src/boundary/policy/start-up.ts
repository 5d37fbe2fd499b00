// Where programs outside the sandbox find code to run, as data. Paths are spelled as in secrets.ts.

/** What is written here runs, unasked, when the person next logs in or opens the program. */
// prettier-ignore
export const START_UP: Record<string, string[]> = {
  shells: [
    "~/.profile", "~/.profile.d", "~/.bashrc", "~/.bashrc.d", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases",
    "~/.bash_completion", "~/.bash_completion.d", "~/.bash_it", "~/.oh-my-bash", "$DATA/bash-completion", "~/.inputrc",
    "~/.zshrc", "~/.zshrc.d", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.zlogout", "~/.zsh", "~/.zfunc", "$ZDOTDIR", "$CONFIG/zsh",
    "~/.oh-my-zsh", "~/.zprezto", "~/.zim", "~/.zplug", "~/.antigen", "$DATA/zinit", "~/.p10k.zsh", "$CONFIG/starship.toml",
    "$CONFIG/fish", "$DATA/fish", "$CONFIG/nushell", "$CONFIG/xonsh", "$CONFIG/elvish", "$CONFIG/powershell",
    "$USERPROFILE/Documents/PowerShell", "$USERPROFILE/Documents/WindowsPowerShell", "$CONFIG/direnv", "$DATA/direnv", "$DATA/chezmoi",
  ],
  "the desktop and its services": [
    "$CONFIG/autostart", "$CONFIG/autostart-scripts", "$CONFIG/systemd", "$DATA/systemd", "$CONFIG/environment.d", "~/.pam_environment",
    "$DATA/applications", "$DATA/dbus-1", "$DATA/gnome-shell", "$CONFIG/plasma-workspace", "$CONFIG/containers", "~/.xprofile",
    "~/.xsession", "~/.i3", "$CONFIG/i3", "$CONFIG/sway", "$CONFIG/hypr", "~/Library/LaunchAgents", "~/.hammerspoon",
    "~/AppData/Roaming/Microsoft/Windows/Start Menu",
  ],
  terminals: [
    "~/.tmux.conf", "~/.tmux", "$CONFIG/tmux", "$CONFIG/zellij", "$CONFIG/kitty", "$CONFIG/alacritty", "$CONFIG/wezterm",
    "~/.wezterm.lua", "$CONFIG/ghostty",
  ],
  editors: [
    "~/.vim", "$CONFIG/vim", "$CONFIG/nvim", "$DATA/nvim", "~/.emacs", "~/.emacs.el", "~/.emacs.d", "$CONFIG/emacs", "~/.doom.d",
    "$CONFIG/doom", "~/.spacemacs", "~/.spacemacs.d", "$CONFIG/helix", "$CONFIG/zed", "$DATA/zed", "$CONFIG/sublime-text",
    "$CONFIG/JetBrains", "$DATA/JetBrains", "~/.vscode", "~/.vscode-insiders", "~/.vscode-oss", "~/.vscode-server", "~/.cursor-server",
    ...["Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf", "JetBrains", "Claude"].flatMap((name) =>
      [`$CONFIG/${name}`, `~/Library/Application Support/${name}`, `~/AppData/Roaming/${name}`]),
  ],
  agents: [
    "~/.claude", "~/.claude.json", "$CLAUDE_CONFIG_DIR", "~/.codex", "$CODEX_HOME", "~/.gemini", "~/.cursor", "~/.copilot", "~/.codeium",
    "$CONFIG/opencode",
  ],
  "tools whose settings name programs": [
    "~/.gitconfig", "$CONFIG/git", "~/.githooks", "~/.git-hooks", "~/.git-templates", "$CONFIG/husky", "$CONFIG/gh", "$DATA/gh",
    "~/.ssh", "~/.gnupg", "~/.aws", "~/.kube", "~/.docker", "~/.terraform.d", "~/.gdbinit", "~/.lldbinit", "~/.ipython", "~/.jupyter",
    "$DATA/jupyter", "~/.Rprofile", "~/.gradle/init.d", "~/.gradle/init.gradle", "~/.gradle/init.gradle.kts", "~/.sbt",
  ],
  "programs and toolchains": [
    "~/bin", "~/.local/bin", "~/.local/lib", "~/.cargo/bin", "~/.rustup", "~/go/bin", "~/.nvm", "~/.volta", "~/.bun/bin", "~/.deno",
    "~/.node_modules", "~/.pyenv", "~/.rbenv", "~/.rvm", "~/.asdf", "~/.sdkman", "$CONFIG/mise", "$DATA/mise", "$DATA/fnm", "$DATA/pipx",
    "$DATA/uv", "~/miniconda3", "~/miniforge3", "~/anaconda3", "~/Applications",
  ],
};

// prettier-ignore
export const SYSTEM_FOLDERS = [
  "/etc", "/usr", "/bin", "/sbin", "/lib", "/lib64", "/boot", "/var/spool/cron", "/var/spool/at", "/nix", "/opt/homebrew",
  "/home/linuxbrew", "/Library", "/Applications",
];
