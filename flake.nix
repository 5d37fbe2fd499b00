{
  description = "Lets any MCP agent work inside a sandbox that the kernel enforces";

  # The branch nixos-25.11, on 2026-06-30.
  inputs.nixpkgs.url = "github:NixOS/nixpkgs/b6018f87da91d19d0ab4cf979885689b469cdd41";

  outputs =
    { nixpkgs, ... }:
    let
      inherit (nixpkgs) lib;
      systems = [ "x86_64-linux" "aarch64-linux" "x86_64-darwin" "aarch64-darwin" ];
      forEachSystem = make: lib.genAttrs systems (system: make nixpkgs.legacyPackages.${system});
      runtime = pkgs: [ pkgs.bash pkgs.curl ] ++ lib.optionals pkgs.stdenv.isLinux [ pkgs.bubblewrap pkgs.util-linux ];

      # The lock file has each package's hash but no address, so the address is derived from its name and version.
      lock = lib.importJSON ./package-lock.json;
      withAddress =
        pkgs: path: entry:
        let
          name = entry.name or (lib.last (lib.splitString "node_modules/" path));
          # The same registry from which nixpkgs takes pnpm.
          registry = lib.head (lib.splitString "/pnpm/" pkgs.pnpm.src.url);
        in
        if entry ? integrity then
          { resolved = "${registry}/${name}/-/${baseNameOf name}-${entry.version}.tgz"; } // entry
        else
          entry;
    in
    {
      packages = forEachSystem (pkgs: {
        default = pkgs.buildNpmPackage {
          pname = "paddock";
          inherit (lock) version;
          src = ./.;
          nodejs = pkgs.nodejs_24;
          npmDeps = pkgs.importNpmLock {
            package = lib.importJSON ./package.json;
            packageLock = lock // { packages = lib.mapAttrs (withAddress pkgs) lock.packages; };
          };
          inherit (pkgs.importNpmLock) npmConfigHook;
          npmRebuildFlags = [ "--ignore-scripts" ];
          nativeBuildInputs = [ pkgs.makeWrapper ];
          # The native packages come prebuilt, and find the C++ library that Node has loaded already.
          dontStrip = true;
          dontPatchELF = true;
          installPhase = ''
            runHook preInstall
            npm prune --omit=dev --ignore-scripts --offline
            mkdir -p $out/lib/paddock
            # npm's own records name the tarballs in the store, which would keep those from being collected.
            rm node_modules/.package-lock.json
            cp -r dist node_modules $out/lib/paddock/
            cp ${./package.json} $out/lib/paddock/package.json
            makeWrapper ${lib.getExe pkgs.nodejs_24} $out/bin/paddock \
              --add-flags $out/lib/paddock/dist/paddock.js \
              --suffix PATH : ${lib.makeBinPath (runtime pkgs)}
            runHook postInstall
          '';
          meta = {
            license = lib.licenses.mit;
            mainProgram = "paddock";
          };
        };
      });

      devShells = forEachSystem (pkgs: {
        default = pkgs.mkShell { packages = [ pkgs.nodejs_24 pkgs.git ] ++ runtime pkgs; };
      });
    };
}
