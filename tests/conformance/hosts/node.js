import { serve } from "./lines.js";
import { answer } from "./protocol.js";

await serve((lines) => Array.fromAsync(lines, answer));
