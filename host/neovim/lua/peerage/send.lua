-- :PeerageSend.
local cli = require("peerage.cli")

local M = {}

---@return string[]
local function names()
  local rows = cli.rows(assert(cli.call(cli.LIST))) or {}
  return vim
    .iter(rows)
    :map(function(row)
      return row.registered and row.agent_id or nil
    end)
    :totable()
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

---@param agent string
---@param text string
local function send(agent, text)
  cli.call({ "send", "--", agent, "-" }, text, function(receipt)
    if receipt.message_id and receipt.state then
      vim.notify(
        ("%s to %s: %s"):format(
          receipt.message_id,
          receipt.to,
          receipt.explanation or receipt.state
        )
      )
    else
      vim.notify("peerage: " .. receipt.reason, vim.log.levels.ERROR)
    end
  end)
end

---@param agent string
---@param quoted string
function M.ask(agent, quoted)
  vim.ui.input({ prompt = "To " .. agent .. ": " }, function(words)
    return words and send(agent, words .. "\n" .. quoted)
  end)
end

---@param call vim.api.keyset.create_user_command.command_args
function M.command(call)
  local quoted = call.range > 0 and quotation(call.line1, call.line2) or ""
  local agent, words = call.args:match("^(%S+)%s*(.*)$")
  if not agent then
    vim.ui.select(names(), { prompt = "Send to" }, function(chosen)
      return chosen and M.ask(chosen, quoted)
    end)
  elseif words == "" and quoted == "" then
    M.ask(agent, quoted)
  else
    send(agent, words .. "\n" .. quoted)
  end
end

---@param start string
---@param line string
---@return string[]
function M.complete(start, line)
  local is_first_word = line:match("PeerageS%a*%s+%S*$")
  return vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, is_first_word and names() or {})
end

return M
