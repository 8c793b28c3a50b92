import { runHelper } from "../sandbox/helper/main.ts";

const order = JSON.parse(process.env.CRYO_SANDBOX ?? "");
delete process.env.CRYO_SANDBOX;
void runHelper(order, process.argv.slice(2)).then((code) => process.exit(code));
