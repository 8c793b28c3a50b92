#!/usr/bin/env node
import { runAgentCli } from "../cli/agent/program.ts";
import { runProgram } from "../cli/output.ts";

runProgram(() => runAgentCli(process.argv.slice(2)));
