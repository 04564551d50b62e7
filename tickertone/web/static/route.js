// Everything that a view shows is in its address, so any view can be shared.

export function currentRoute() {
  const url = new URL(`route://view${location.hash.slice(1).replace(/^\/?/, "/")}`);
  return { page: url.pathname.slice(1) || "overview", query: Object.fromEntries(url.searchParams) };
}

function queryString(query) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")));
  return text && `?${text}`;
}

/** Another view, for the same range and scorer. */
export function linkTo(page, query = {}) {
  const { scorer, span, from, to } = currentRoute().query;
  return `#/${page === "overview" ? "" : page}${queryString({ scorer, span, from, to, ...query })}`;
}

/** This view, with some choices changed. */
export function linkWith(changes) {
  const { page, query } = currentRoute();
  return linkTo(page, { ...query, ...changes });
}

export const apiUrl = (path, query = {}) => `api/${path}${queryString(query)}`;

export async function get(path, query) {
  // A page opened as user:password@host may not fetch addresses that repeat the two.
  const response = await fetch(new URL(apiUrl(path, query), location.origin + location.pathname)).catch(() => {
    throw new Error("The server does not answer. Check that tickertone is still running.");
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}. Its log has the cause.`);
}
