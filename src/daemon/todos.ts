import { editTodos } from "../chamber/edit-todos.ts";
import { remindersOf } from "../chamber/todos.ts";
import { messageOf } from "../core/errors.ts";
import type { Effect } from "../core/events.ts";
import { findIn } from "../core/main/reminders.ts";
import { formatExactTime } from "../core/time/format.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";

type Moves = Extract<Effect, { type: "todos.move" }>["moves"];

/** Keeps `todo.json` in step with the reminders that have been dealt with. */
export function moveTodos({ chamber, engine, log }: Context): Part {
  let isMoving = false;
  const move = async (moves: Moves): Promise<void> => {
    const { paths, zone } = chamber;
    await editTodos(paths, (todos) => {
      for (const todo of todos) {
        // Its time may have been edited meanwhile.
        const [reminder] = remindersOf([todo], zone);
        const nextAt = reminder && findIn(moves, reminder)?.nextAt;
        if (nextAt === null) todo.done = true;
        else if (nextAt) todo.at = formatExactTime(nextAt, zone);
      }
    });
    engine.reconcileSoon();
  };
  return {
    perform(effect): void {
      if (effect.type !== "todos.move" || isMoving) return;
      isMoving = true;
      move(effect.moves)
        .catch((error) => log(`todo.json can't be written, so a reminder has no next time yet: ${messageOf(error)}`))
        .finally(() => {
          isMoving = false;
        });
    },
    isChecking: () => isMoving,
  };
}
