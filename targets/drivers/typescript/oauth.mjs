// What the client needs to sign in: a store for one session, and a stand-in for the browser.

import { UnauthorizedError } from "@modelcontextprotocol/client";

/**
 * @typedef {{signal?: AbortSignal, timeout?: number}} Options
 * @typedef {{finishAuth(query: URLSearchParams): Promise<void>}} Transport
 */

const redirectUrl = "http://127.0.0.1/callback";

/** Returns a provider for the SDK's transports, and a way to finish the sign-in that it leaves to the application. */
export function newAccount() {
  /** @type {Record<string, any>} */
  let saved = {};
  /** @type {URL | undefined} */
  let opened;
  /** @type {import("@modelcontextprotocol/client").OAuthClientProvider} */
  const authProvider = {
    redirectUrl,
    clientMetadataUrl: "https://client.invalid/metadata.json",
    clientMetadata: { client_name: "mcpfuzz-target", redirect_uris: [redirectUrl] },
    state: () => crypto.randomUUID(),
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
    invalidateCredentials: (what) => void (what === "all" ? (saved = {}) : delete saved[what]),
    redirectToAuthorization: (url) => void (opened = url),
  };

  /**
   * Plays the user, and hands the outcome to the SDK.
   * @param {URL} url
   * @param {Transport} transport
   */
  async function authorize(url, transport) {
    const response = await fetch(url, { redirect: "manual" });
    await response.body?.cancel();
    const query = new URL(response.headers.get("location") ?? redirectUrl).searchParams;
    if (query.get("state") !== url.searchParams.get("state")) throw new Error("the redirect has another state");
    await transport.finishAuth(query);
    // The next sign-in has to see whether the server has moved to another issuer.
    delete saved.discovery;
  }

  /**
   * Makes an attempt. If that has sent the user to sign in, it does so and makes one more, in the time that is left.
   * @template T
   * @param {(options: Options) => Promise<T>} attempt
   * @param {Options} options
   * @param {() => Transport} transport returns the transport of the attempt.
   */
  async function signedIn(attempt, options, transport) {
    const deadline = Date.now() + (options.timeout ?? 60_000);
    const left = () => ({ ...options, timeout: Math.max(1, deadline - Date.now()) });
    try {
      return await attempt(options);
    } catch (error) {
      const url = opened;
      if (!(error instanceof UnauthorizedError) || !url) throw error;
      opened = undefined;
      await bounded(authorize(url, transport()), left());
      return attempt(left());
    }
  }
  return { authProvider, signedIn };
}

/**
 * Gives up at a time limit or a cancellation, for which finishAuth has no option.
 * @param {Promise<void>} work
 * @param {Options} options
 * @returns {Promise<void>}
 */
function bounded(work, { signal, timeout }) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, timeout, new Error("signing in timed out"));
    signal?.addEventListener("abort", () => reject(signal.reason));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
