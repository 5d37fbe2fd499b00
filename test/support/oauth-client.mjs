/** An `authProvider` for the official MCP client. It opens no browser, and leaves the address in `consentPage`. */
export class MemoryOAuthClient {
  consentPage;
  #registration;
  #tokens;
  #verifier;
  #discovery;

  constructor(name, redirectUrl) {
    this.redirectUrl = redirectUrl;
    this.clientMetadata = { client_name: name, redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" };
  }

  clientInformation = () => this.#registration;
  saveClientInformation = (registration) => (this.#registration = registration);
  tokens = () => this.#tokens;
  saveTokens = (tokens) => (this.#tokens = tokens);
  codeVerifier = () => this.#verifier;
  saveCodeVerifier = (verifier) => (this.#verifier = verifier);
  discoveryState = () => this.#discovery;
  saveDiscoveryState = (discovery) => (this.#discovery = discovery);
  redirectToAuthorization = (page) => (this.consentPage = page);
}
