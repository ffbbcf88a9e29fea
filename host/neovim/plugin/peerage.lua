vim.api.nvim_create_user_command("Peerage", function()
  require("peerage.directory").open()
end, { desc = "List the agents of this folder's goal" })

vim.api.nvim_create_user_command("PeerageSend", function(call)
  require("peerage.send").command(call)
end, {
  desc = "Send an agent a message and, with a range, those lines",
  bang = true,
  nargs = "*",
  range = true,
  complete = function(start, line)
    return require("peerage.send").complete(start, line)
  end,
})
