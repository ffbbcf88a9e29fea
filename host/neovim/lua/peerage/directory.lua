-- The :Peerage window.
local cli = require("peerage.cli")
local describe = require("peerage.rows")

local M = {}

local KEYS = "Enter: go there   s: send   r: refresh   q: close"
local HIGHLIGHTS = {
  idle = "DiagnosticOk",
  done = "DiagnosticOk",
  working = "DiagnosticInfo",
  blocked = "DiagnosticError",
  crashed = "DiagnosticError",
}
local marks = vim.api.nvim_create_namespace("peerage")
---@type integer?
local buffer
---@type table[]
local rows = {}
local is_asking = false

---@param packet table
local function show(packet)
  is_asking = false
  if not (buffer and vim.api.nvim_buf_is_valid(buffer)) then
    return
  end
  local found, reason = cli.rows(packet)
  rows = found or {}
  local described = found and describe.lines(packet) or {}
  local lines = { found and packet.goal_id .. "    " .. KEYS or vim.fn.strtrans(reason or "") }
  for number, line in ipairs(described) do
    lines[number + 1] = line.text
  end
  local was_empty = vim.api.nvim_buf_line_count(buffer) == 1
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
  for number, line in ipairs(described) do
    local state = describe.state(rows[number])
    local options = { end_col = line.state_at + #state, hl_group = HIGHLIGHTS[state] or "Comment" }
    vim.api.nvim_buf_set_extmark(buffer, marks, number, line.state_at, options)
  end
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    -- A refusal is one long line, whose end says what to do.
    vim.wo[window][0].wrap = not found
    if was_empty and #rows > 0 then
      vim.api.nvim_win_set_cursor(window, { 2, 0 })
    end
  end
end

--- A daemon that is slow to answer must not pile up commands.
local function refresh()
  if not is_asking then
    is_asking = true
    cli.call(cli.LIST, nil, show)
  end
end

---@param row table
local function go_to(row)
  local place = row.presence and row.presence.provider_session_ref or ""
  local terminal = tonumber(place:match("^neovim:" .. vim.fn.getpid() .. ":(%d+)$"))
  if terminal and vim.api.nvim_buf_is_valid(terminal) then
    vim.cmd("silent! close")
    local window = vim.fn.win_findbuf(terminal)[1]
    return window and vim.fn.win_gotoid(window) or vim.cmd.sbuffer(terminal)
  end
  cli.call({ "focus", "--", row.agent_id }, nil, function(answer)
    if not answer.ok then
      vim.notify("peerage: " .. answer.reason, vim.log.levels.WARN)
    end
  end)
end

---@param action fun(row: table)
local function on_row(action)
  return function()
    local row = rows[vim.fn.line(".") - 1]
    return row and action(row)
  end
end

function M.open()
  if buffer and vim.api.nvim_buf_is_valid(buffer) then
    vim.fn.win_gotoid(vim.fn.win_findbuf(buffer)[1] or 0)
    return refresh()
  end
  buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_open_win(buffer, true, { split = "below", win = -1, height = 10 })
  vim.bo.bufhidden, vim.bo.filetype, vim.bo.modifiable = "wipe", "peerage", false
  vim.wo[0][0].wrap, vim.wo[0][0].cursorline = false, true
  local keys = {
    ["<CR>"] = on_row(go_to),
    s = on_row(function(row)
      require("peerage.send").ask({ agent = row.agent_id, note = "", quoted = "" })
    end),
    r = refresh,
    q = "<Cmd>close<CR>",
  }
  for key, action in pairs(keys) do
    vim.keymap.set("n", key, action, { buffer = buffer })
  end
  local own, timer = buffer, assert(vim.uv.new_timer())
  timer:start(
    0,
    2000,
    vim.schedule_wrap(function()
      if vim.api.nvim_buf_is_valid(own) then
        refresh()
      elseif not timer:is_closing() then
        timer:close()
      end
    end)
  )
end

return M
