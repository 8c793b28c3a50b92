/** How long a view's control must have stayed the same before it takes a press. A finger on its way can't stop sooner. */
export const STEADY_MS = 750;
