#!/usr/bin/env node
import { runProgram } from "../cli/output.ts";
import { runCryo } from "../cli/program.ts";

runProgram(() => runCryo(process.argv.slice(2)));
