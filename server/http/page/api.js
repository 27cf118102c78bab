// Calls to the server that this page came from.

let key = "";

/** It is kept in memory alone, so a reload forgets it. */
export function setKey(value) {
  key = value.trim();
}

/** Returns the reply, or throws an Error with the server's `message` and `reason`. */
export async function call(path, body, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const post = body && { method: "POST", body: JSON.stringify(body) };
  if (post) headers["Content-Type"] = "application/json";
  let response, reply;
  try {
    response = await fetch(`v1/${path}`, { headers, signal, ...post });
    reply = await response.json();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Error("The server did not answer. Check that it is running, and try again.");
  }
  if (!response.ok) throw Object.assign(new Error(), reply.error);
  return reply;
}

export async function listModels() {
  const models = [];
  let token = "";
  do {
    const page = await call(`models?pageToken=${encodeURIComponent(token)}`);
    models.push(...page.models);
    token = page.nextPageToken;
  } while (token);
  return models;
}
