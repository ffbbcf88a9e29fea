-- The :Peerage window.
local cli = require("peerage.cli")

local M = {}

local KEYS = "Enter: go there   s: send   r: refresh   q: close"
local HIGHLIGHTS = {
  idle = "DiagnosticOk",
  done = "DiagnosticOk",
  working = "DiagnosticInfo",
  blocked = "DiagnosticError",
}
local marks = vim.api.nvim_create_namespace("peerage")
---@type integer?
local buffer
---@type table[]
local rows = {}

---@param row table
---@return string
local function state(row)
  return row.presence and row.presence.liveness or "not running"
end

---@param packet table
local function show(packet)
  if not (buffer and vim.api.nvim_buf_is_valid(buffer)) then
    return
  end
  local found, reason = cli.rows(packet)
  rows = found or {}
  local width = vim.iter(rows):fold(0, function(widest, row)
    return math.max(widest, #row.agent_id)
  end)
  local lines = { found and packet.goal_id .. "    " .. KEYS or vim.fn.strtrans(reason or "") }
  for _, row in ipairs(rows) do
    local mail = row.messages and row.messages.held_reason
    lines[#lines + 1] = vim.trim(
      ("%-" .. width .. "s  %-11s  %-8s  %s%s"):format(
        row.agent_id,
        state(row),
        row.kind or "-",
        row.work and (row.work.title or row.work.todo_id) or row.about or "",
        mail and ("  (%d waiting: %s)"):format(row.messages.waiting, mail:gsub("_", " ")) or ""
      )
    )
  end
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
  for number, row in ipairs(rows) do
    local options =
      { end_col = width + 2 + #state(row), hl_group = HIGHLIGHTS[state(row)] or "Comment" }
    vim.api.nvim_buf_set_extmark(buffer, marks, number, width + 2, options)
  end
end

local function refresh()
  cli.call(cli.LIST, nil, show)
end

---@param row table
local function go_to(row)
  local place = row.presence and row.presence.provider_session_ref or ""
  local terminal = tonumber(place:match("^neovim:" .. vim.fn.getpid() .. ":(%d+)$"))
  local pane = vim.env.TMUX and place:match("^tmux:(%%%d+)$")
  if terminal and vim.api.nvim_buf_is_valid(terminal) then
    vim.cmd("silent! close")
    local window = vim.fn.win_findbuf(terminal)[1]
    return window and vim.fn.win_gotoid(window) or vim.cmd.sbuffer(terminal)
  elseif pane then
    vim.system({ "tmux", "switch-client", "-t", pane })
  else
    vim.notify(
      row.agent_id .. (place == "" and " is not running" or " runs elsewhere, in " .. place)
    )
  end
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
      require("peerage.send").ask(row.agent_id, "")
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
