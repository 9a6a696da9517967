/* The tables behind a chart of the kind CHART_CODE. All have the keys `function` and `object`.
 *
 * The chart's own table has a row for each instruction: `offset`, `instruction`, `file`, `line`,
 * `loop`, `runs` and the chart's `y`. Its `guides` has one for each source line: `file`, `line`,
 * `text`, `loop`, `instructions` and `y`. The page adds what the tables below say of the same code.
 */
#pragma once

#define CODE_INSTRUCTIONS_TABLE "disassembly"
#define CODE_LINES_TABLE "annotated_source"

#define CODE_LOOPS_TABLE "loops"
#define CODE_CAUSES_TABLE "causes"
#define CODE_REMEDIES_TABLE "remedies"
