export { FileStore } from "./file-store.js";
export { Gateway } from "./gateway.js";
export type { JoinOptions } from "./joining.js";
export type { Launch, LaunchOptions } from "./launch.js";
export type { GatewayOptions } from "./pipe.js";
