// The suite cannot send a token, so this adds it. All else goes to the server on the given port as it is.
import { createServer, request } from "node:http";

const proxy = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${process.env.PI_MCP_TOKEN}` };
  const options = { host: "127.0.0.1", port: process.argv[2], method: incoming.method, path: incoming.url, headers };
  const forwarded = request(options, (response) => {
    outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
    response.pipe(outgoing);
  });
  forwarded.on("error", () => outgoing.destroy());
  outgoing.on("close", () => forwarded.destroy());
  incoming.pipe(forwarded);
});
proxy.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${proxy.address().port}/mcp`));
