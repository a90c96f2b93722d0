// Addresses. The server names its pages from its own root, which a proxy may have put under a prefix.

// The document has loaded this script from the assets folder, wherever that is.
const root = new URL("..", import.meta.url).pathname;

// resolve returns the address of a link, or null. A link may come from another machine, so it must be a path or a
// web address.
export function resolve(link = "") {
  if (/^https?:\/\//.test(link)) return link;
  if (/^\/(?![/\\\s])/.test(link)) return root + link.slice(1);
  return null;
}

// absolute leaves out the user and password that the page's address may hold, since fetch refuses them.
export function absolute(path) {
  return location.origin + path;
}

// parameter returns one of a table's parameters, as the address has it now.
export function parameter(table, name) {
  return new URLSearchParams(location.search).get(`${table}.${name}`) ?? "";
}

// withView returns this page's address with some of a table's parameters changed. An empty value removes one.
// Any change leads back to the first page, unless it names another.
export function withView(table, changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries({ page: "", ...changes })) {
    if (value) query.set(`${table}.${name}`, value);
    else query.delete(`${table}.${name}`);
  }
  return location.pathname + (query.size ? `?${query}` : "");
}

// dataAddress returns where the Page for this address is.
export function dataAddress() {
  return absolute(`${location.pathname}${location.search ? `${location.search}&` : "?"}draw`);
}
