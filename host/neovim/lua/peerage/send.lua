-- :PeerageSend.
local cli = require("peerage.cli")

local M = {}

---@class peerage.Draft
---@field agent string
---@field note string
---@field quoted string
---@field insists boolean? wait behind a dialog, and send a repeat

--- The last message, if it was refused or was a repeat.
---@type peerage.Draft?
local unsent

--- The registered agents, and what to say if there are none.
---@return string[], string
local function names()
  local rows, reason = cli.rows(assert(cli.call(cli.LIST)))
  local registered = vim
    .iter(rows or {})
    :map(function(row)
      return row.registered and row.agent_id or nil
    end)
    :totable()
  return registered, reason or "no agent is registered yet; see :help peerage"
end

--- Lines of this buffer, with their file and numbers, in a fence that they cannot close.
---@param first integer
---@param last integer
---@return string
local function quotation(first, last)
  local text = table.concat(vim.api.nvim_buf_get_lines(0, first - 1, last, true), "\n")
  local fence = "```"
  while text:find(fence, 1, true) do
    fence = fence .. "`"
  end
  local file = vim.api.nvim_buf_get_name(0)
  local place = ("%s:%d-%d"):format(file == "" and "(unsaved)" or file, first, last)
  return ("%s\n%s%s\n%s\n%s"):format(place, fence, vim.bo.filetype, text, fence)
end

--- What to tell the person, and whether a new message was stored.
---@param agent string
---@param receipt table
---@return string, boolean
local function outcome(agent, receipt)
  if receipt.error_code == "agent_blocked" then
    return ("Not sent: %s is at a dialog. :PeerageSend! sends it after that."):format(agent), false
  elseif not (receipt.message_id and receipt.state) then
    return ("Not sent: %s. The next :PeerageSend has your text."):format(receipt.reason), false
  elseif receipt["repeat"] then
    return ("Not sent: %s has just had this. :PeerageSend! sends it again."):format(agent), false
  end
  local state = receipt.explanation or receipt.state
  return ("%s to %s: %s"):format(receipt.message_id, receipt.to, state), true
end

---@param draft peerage.Draft
local function send(draft)
  local arguments = draft.insists and { "send", "--follow-up", "--again" } or { "send" }
  vim.list_extend(arguments, { "--", draft.agent, "-" })
  cli.call(arguments, draft.note .. "\n" .. draft.quoted, function(receipt)
    local text, is_sent = outcome(draft.agent, receipt)
    unsent = not is_sent and draft or nil
    vim.notify(text, is_sent and vim.log.levels.INFO or vim.log.levels.WARN)
  end)
end

--- Asks for the note, starting from that of a message that was not sent.
---@param draft peerage.Draft
function M.ask(draft)
  local options = { prompt = "To " .. draft.agent .. ": ", default = unsent and unsent.note }
  vim.ui.input(options, function(note)
    return note and send(vim.tbl_extend("force", draft, { note = note }))
  end)
end

---@param call vim.api.keyset.create_user_command.command_args
function M.command(call)
  local quoted = call.range > 0 and quotation(call.line1, call.line2) or ""
  local agent, note = call.args:match("^(%S+)%s*(.*)$")
  local draft = { agent = agent, note = note, quoted = quoted, insists = call.bang }
  if call.bang and unsent and not agent and quoted == "" then
    send(vim.tbl_extend("force", unsent, { insists = true }))
  elseif not agent then
    local choices, reason = names()
    if #choices == 0 then
      return vim.notify("peerage: " .. reason, vim.log.levels.WARN)
    end
    vim.ui.select(choices, { prompt = "Send to" }, function(chosen)
      return chosen and M.ask(vim.tbl_extend("force", draft, { agent = chosen }))
    end)
  elseif note == "" and quoted == "" then
    M.ask(draft)
  else
    send(draft)
  end
end

---@param start string
---@param line string
---@return string[]
function M.complete(start, line)
  local is_first_word = line:match("PeerageS%a*!?%s+%S*$")
  return vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, is_first_word and names() or {})
end

return M
