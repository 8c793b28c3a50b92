#!/usr/bin/env node
import { useCompiledCode } from "../system/compiled-code.ts";

useCompiledCode();
void import("../cli/program.ts").then(({ runCryo }) => runCryo(["zulip", ...process.argv.slice(2)]));
