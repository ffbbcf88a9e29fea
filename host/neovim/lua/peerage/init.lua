local cli = require("peerage.cli")

local M = {}

local REFRESH_MS = 2000
local line, timer, asking = "", nil, false

local function refresh()
  if asking then
    return
  end
  asking = true
  cli.call({ "summary" }, nil, function(counts)
    asking = false
    local now = counts.line or ""
    if now ~= line then
      line = now
      vim.cmd("redrawstatus!")
    end
  end)
end

--- For 'statusline': such as "1 blocked, 2 working". It never waits.
---@return string
function M.status()
  if not timer then
    timer = assert(vim.uv.new_timer())
    timer:start(0, REFRESH_MS, vim.schedule_wrap(refresh))
  end
  return line
end

return M
