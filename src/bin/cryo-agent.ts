#!/usr/bin/env node
import { runAgentCli } from "../cli/agent/program.ts";
import { runProgram } from "../cli/output.ts";

// All output is written by now, and exiting at once skips Node's own tidying up.
runProgram(() => runAgentCli(process.argv.slice(2)).then(() => process.exit()));
