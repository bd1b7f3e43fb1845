import { $ } from "./dom.js";

export async function api(path, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.getItem("key") ?? ""}` };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Reload the page once it is running.");
  });
  if (response.status === 401) {
    $("sign-in").showModal();
    await new Promise((resolve) => $("sign-in").addEventListener("close", resolve, { once: true }));
    sessionStorage.setItem("key", $("key").value);
    return api(path, method, body);
  }
  const data = await response.json();
  if (!response.ok) throw new Error(data.error.message);
  return data;
}
