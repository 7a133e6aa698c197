// A service worker that lets the page be reloaded while the gateway is down. The network always goes first.
interface FetchEvent extends Event {
  request: Request;
  respondWith(response: Promise<Response>): void;
  waitUntil(work: Promise<unknown>): void;
}

const files = ["./", "main.js", "main.css", "icon.svg"].map((name) => new URL(name, location.href).href);
const copies = caches.open("holdfast-page");

async function freshOrKept(request: Request, file: string): Promise<Response> {
  const response = await fetch(request).catch(Response.error);
  // A proxy answers 502 for a gateway that is down.
  if (response.status === 0 || response.status >= 500) return (await (await copies).match(file)) ?? response;
  if (response.ok) await (await copies).put(file, response.clone());
  return response;
}

addEventListener("install", (event) => {
  (event as FetchEvent).waitUntil(copies.then((cache) => cache.addAll(files)));
});

addEventListener("fetch", (event) => {
  const { request } = event as FetchEvent;
  const file = request.url.replace(/#.*/, "");
  if (files.includes(file)) (event as FetchEvent).respondWith(freshOrKept(request, file));
});
