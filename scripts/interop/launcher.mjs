// Upstream's RpcClient starts `node cliPath`. This is that path, and starts our binary.
import { spawn } from "node:child_process";

const child = spawn(process.env.OURS, process.argv.slice(2), { stdio: "inherit" });
child.on("exit", (status) => process.exit(status ?? 1));
process.on("SIGTERM", () => child.kill());
