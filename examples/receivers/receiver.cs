// Receives waggle's webhooks in any format. Needs .NET 10.
//
//   WEBHOOK_SECRET=… dotnet run receiver.cs --urls http://127.0.0.1:9000
#:sdk Microsoft.NET.Sdk.Web
#:property PublishAot=false
using System.Security.Cryptography;
using System.Text.Json;
using System.Text.RegularExpressions;

// The handshake needs no secret: start without it, register, and start again with the one that you get.
var secret = Environment.GetEnvironmentVariable("WEBHOOK_SECRET") ?? "";

// Your work goes here. If it throws, the delivery comes again.
void Handle(JsonElement name, JsonElement data) => Console.WriteLine($"received {name} {data}");

byte[] Utf8(string text) => System.Text.Encoding.UTF8.GetBytes(text);

// Checks the bytes as they arrived: JSON that was parsed and written again has another signature.
string? SignedFormat(IHeaderDictionary headers, byte[] body)
{
    byte[] Hmac(byte[] key, string prefix) => HMACSHA256.HashData(key, (byte[])[.. Utf8(prefix), .. body]);
    string Hex(string prefix) => Convert.ToHexStringLower(Hmac(Utf8(secret), prefix));
    bool Same(string a, string b) => CryptographicOperations.FixedTimeEquals(Utf8(a), Utf8(b));
    bool Fresh(string? time) => long.TryParse(time, out var t) && Math.Abs(DateTimeOffset.UtcNow.ToUnixTimeSeconds() - t) < 300;

    if ($"{headers["ms-signature"]}" is { Length: > 0 } signature)
        return Same(signature.ToLowerInvariant(), "sha256=" + Hex("")) ? "billbee" : null;
    if (Regex.Match($"{headers["X-BpNexT-NET-Signature"]}", @"^t=(\d+),v1=(\w+)$") is { Success: true, Groups: var parts })
        return Same(parts[2].Value, Hex($"{parts[1]}.")) && Fresh(parts[1].Value) ? "bpnext" : null;

    var key = new byte[secret.Length];
    if (!secret.StartsWith("whsec_") || !Convert.TryFromBase64String(secret[6..], key, out var length)) return null;
    var expected = "v1," + Convert.ToBase64String(Hmac(key[..length], $"{headers["webhook-id"]}.{headers["webhook-timestamp"]}."));
    var valid = $"{headers["webhook-signature"]}".Split(' ').Any(one => Same(one, expected));
    return valid && Fresh(headers["webhook-timestamp"]) ? "standard" : null;
}

var app = WebApplication.Create(args);

app.MapGet("/{**path}", (string? echo) => echo ?? ""); // The handshake.

app.MapPost("/{**path}", async (HttpRequest request) =>
{
    if (secret == "") return Results.Text("set WEBHOOK_SECRET", statusCode: 503);
    using var buffer = new MemoryStream();
    await request.Body.CopyToAsync(buffer);
    var body = buffer.ToArray();
    if (SignedFormat(request.Headers, body) is not { } format) return Results.Text("wrong signature", statusCode: 401);

    using var document = JsonDocument.Parse(body, new() { MaxDepth = 128 });
    var message = document.RootElement;
    var (id, events) = format switch
    {
        "billbee" => ($"{message.GetProperty("Id")}",
            message.GetProperty("Notifications").EnumerateArray().Select(one => (one.GetProperty("Action"), one))),
        "bpnext" => ($"{message.GetProperty("id")}", new[] { (message.GetProperty("event"), message.GetProperty("data")) }),
        _ => ($"{request.Headers["webhook-id"]}", new[] { (message.GetProperty("type"), message.GetProperty("data")) }),
    };

    // A repeat has the same id. With a database, insert the id under a unique key
    // in the transaction that does the work, instead of keeping these files.
    var path = Path.Join(Path.GetTempPath(), "webhook-" + Convert.ToHexStringLower(SHA256.HashData(Utf8(id))));
    using var mark = File.Open(path, FileMode.OpenOrCreate, FileAccess.ReadWrite, FileShare.None);
    if (mark.Length > 0) return Results.Text("repeat");
    foreach (var (name, data) in events) Handle(name, data);
    mark.Write("done"u8);
    return Results.Text("ok");
});

app.Run();
