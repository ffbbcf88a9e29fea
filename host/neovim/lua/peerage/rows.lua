-- What the :Peerage window says of each agent.
local M = {}

local UNITS = { { "d", 86400 }, { "h", 3600 }, { "m", 60 }, { "s", 1 } }

--- Seconds since a fixed day. `os.time` would read a time in UTC as a local one.
---@param time string such as 2026-03-10T12:00:00Z
---@return integer
local function seconds(time)
  local parts = { time:match("^(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)") }
  local year, month, day, hour, minute, second = unpack(vim.tbl_map(tonumber, parts))
  -- With March as the first month, a leap day is the last of its year.
  year, month = month < 3 and year - 1 or year, (month + 9) % 12
  local leap_days = math.floor(year / 4) - math.floor(year / 100) + math.floor(year / 400)
  local days = 365 * year + leap_days + math.floor((153 * month + 2) / 5) + day
  return ((days * 24 + hour) * 60 + minute) * 60 + second
end

---@param time string?
---@param now string
---@return string
local function age(time, now)
  if not time then
    return ""
  end
  local elapsed = seconds(now) - seconds(time)
  for _, unit in ipairs(UNITS) do
    if elapsed >= unit[2] then
      return math.floor(elapsed / unit[2]) .. unit[1]
    end
  end
  return "0s"
end

---@param row table
---@return string
function M.state(row)
  if row.presence then
    return row.presence.liveness
  elseif row.stopped then
    return row.stopped.crashed and "crashed" or "stopped"
  end
  return row.registered and "not running" or "not registered"
end

--- The most pressing first.
---@param row table
---@return string
local function doing(row)
  local facts, mail = {}, row.messages or {}
  ---@param fact string|false|nil
  local function add(fact)
    facts[#facts + 1] = fact or nil
  end
  add(row.dialog)
  add(row.stopped and row.stopped.how)
  add(mail.held_reason and ("%d waiting: %s"):format(mail.waiting, mail.held_reason:gsub("_", " ")))
  add((mail.unconfirmed or 0) > 0 and mail.unconfirmed .. " unconfirmed")
  add(row.request and ("for %s: %s"):format(row.request.from, row.request.text))
  add(row.work and (row.work.title or row.work.todo_id) or row.about)
  add(row.decision and "needs a decision: " .. row.decision)
  return (table.concat(facts, " · "):gsub("%c+", " "))
end

--- A line for each row, with the byte at which its state begins.
---@param packet table
---@return { text: string, state_at: integer }[]
function M.lines(packet)
  local widths = {}
  local cells = vim.tbl_map(function(row)
    local since = row.state_since or row.stopped and row.stopped.at
    local kind = row.kind or row.stopped and row.stopped.kind or ""
    return { row.agent_id, M.state(row), age(since, packet.collected_at), kind, row.branch or "" }
  end, packet.rows)
  for _, of_row in ipairs(cells) do
    for column, cell in ipairs(of_row) do
      widths[column] = math.max(widths[column] or 0, vim.fn.strdisplaywidth(cell))
    end
  end
  local lines = {}
  for number, row in ipairs(packet.rows) do
    local padded = {}
    for column, cell in ipairs(cells[number]) do
      local room = widths[column] - vim.fn.strdisplaywidth(cell)
      padded[column] = widths[column] > 0 and cell .. (" "):rep(room + 2) or ""
    end
    lines[number] = { text = vim.trim(table.concat(padded) .. doing(row)), state_at = #padded[1] }
  end
  return lines
end

return M
